; A tail call may not use an alloca of its caller.
; expect: undecided

declare void @g(ptr)

define void @src() {
  %a = alloca i8
  call void @g(ptr %a)
  ret void
}

define void @tgt() {
  %a = alloca i8
  tail call void @g(ptr %a)
  ret void
}
