; Memory is part of the result.
; expect: refuted

define void @src(ptr %p) {
  store i8 1, ptr %p
  ret void
}

define void @tgt(ptr %p) {
  ret void
}
