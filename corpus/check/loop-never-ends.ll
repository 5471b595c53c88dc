; The target does not return.
; expect: undecided

define void @src() {
  ret void
}

define void @tgt() {
  br label %loop
loop:
  br label %loop
}
