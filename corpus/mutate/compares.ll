; Only total operations, so that a changed source can be judged too.
; kinds: ir mir object
define i32 @f(i32 noundef %a, i32 noundef %b, i32 noundef %c) {
  %below = icmp ult i32 %a, %b
  %least = select i1 %below, i32 %a, i32 %b
  %large = icmp sgt i32 %c, 1000
  %bit = zext i1 %large to i32
  %triple = mul i32 %least, 3
  %sum = add i32 %triple, %bit
  %masked = and i32 %c, 4080
  %r = sub i32 %sum, %masked
  ret i32 %r
}
