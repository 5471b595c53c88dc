; The callee may synchronize.
; expect: undecided

declare void @g(ptr)

define void @src(ptr %p) {
  call void @g(ptr %p)
  ret void
}

define void @tgt(ptr %p) nosync {
  call void @g(ptr %p)
  ret void
}
