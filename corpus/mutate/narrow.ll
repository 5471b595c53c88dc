; Extensions that the calling convention asks for.
; kinds: ir mir object
define signext i8 @f(i8 noundef signext %a, i16 noundef zeroext %b) {
  %wide = sext i8 %a to i32
  %other = zext i16 %b to i32
  %sum = add nsw i32 %wide, %other
  %half = ashr i32 %sum, 3
  %byte = trunc i32 %half to i8
  %r = sub i8 %byte, %a
  ret i8 %r
}
