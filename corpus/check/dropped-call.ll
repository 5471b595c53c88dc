; An opaque call is an effect.
; expect: refuted

declare void @g(ptr)

define void @src() {
  call void @g(ptr null)
  ret void
}

define void @tgt() {
  ret void
}
