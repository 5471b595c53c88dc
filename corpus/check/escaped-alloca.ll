; The call may change the alloca.
; expect: refuted

declare void @g(ptr)

define i8 @src() {
  %a = alloca i8
  store i8 1, ptr %a
  call void @g(ptr %a)
  %r = load i8, ptr %a
  ret i8 %r
}

define i8 @tgt() {
  %a = alloca i8
  store i8 1, ptr %a
  call void @g(ptr %a)
  ret i8 1
}
