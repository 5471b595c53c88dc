; Values and memory that live across calls.
; kinds: ir mir
define i32 @f(ptr noundef %p, i32 noundef %a) {
  %before = load i32, ptr %p, align 4
  %first = call i32 @ask(i32 %a)
  %second = call i32 @ask(i32 %a)
  %after = load i32, ptr %p, align 4
  %change = sub i32 %after, %before
  call void @tell(i32 %change, i32 %second)
  %r = xor i32 %first, %a
  ret i32 %r
}

declare i32 @ask(i32)
declare void @tell(i32, i32)
