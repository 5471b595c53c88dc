; A call with arguments on the stack.
; kinds: ir mir object
define i32 @f(i32 noundef %a, i32 noundef %b) {
  %sum = add i32 %a, %b
  call void @many(i32 %a, i32 1, i32 2, i32 3, i32 %b, i32 5, i32 6, i32 7, i32 %sum, i32 9)
  %r = xor i32 %sum, %b
  ret i32 %r
}

declare void @many(i32, i32, i32, i32, i32, i32, i32, i32, i32, i32)
