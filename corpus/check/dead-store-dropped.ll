; The source writes the byte too.
; expect: proved

define void @src(ptr %p) {
  store i8 1, ptr %p
  store i8 2, ptr %p
  ret void
}

define void @tgt(ptr %p) {
  store i8 2, ptr %p
  ret void
}
