; No alloca has escaped.
; expect: proved

declare void @g(ptr)

define void @src(ptr %p) {
  call void @g(ptr %p)
  ret void
}

define void @tgt(ptr %p) {
  tail call void @g(ptr %p)
  ret void
}
