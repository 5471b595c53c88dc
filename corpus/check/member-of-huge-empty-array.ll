; The members before it are not counted one by one.
; expect: proved

define void @src([4000000000 x {}] %a) {
  %e = extractvalue [4000000000 x {}] %a, 3999999999
  ret void
}

define void @tgt([4000000000 x {}] %a) { ret void }
