; A call cannot reach an alloca that has not escaped.
; expect: proved

declare void @g(ptr)

define i32 @src(i32 %x) {
  %a = alloca i32
  store i32 %x, ptr %a
  call void @g(ptr null)
  %r = load i32, ptr %a
  ret i32 %r
}

define i32 @tgt(i32 %x) {
  call void @g(ptr null)
  ret i32 %x
}
