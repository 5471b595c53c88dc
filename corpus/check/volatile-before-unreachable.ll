; A volatile store may not return.
; expect: refuted

define void @src(ptr %p) {
  store volatile i32 1, ptr %p
  unreachable
}

define void @tgt(ptr %p) {
  store volatile i32 2, ptr %p
  unreachable
}
