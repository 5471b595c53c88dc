; The call may now be a tail call.
; expect: undecided

declare void @g(ptr)

define void @src(ptr %p) {
  notail call void @g(ptr %p)
  ret void
}

define void @tgt(ptr %p) {
  call void @g(ptr %p)
  ret void
}
