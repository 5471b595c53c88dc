; The callee sees memory.
; expect: refuted

declare void @g(ptr)

define void @src(ptr %p) {
  store i8 1, ptr %p
  call void @g(ptr null)
  ret void
}

define void @tgt(ptr %p) {
  call void @g(ptr null)
  store i8 1, ptr %p
  ret void
}
