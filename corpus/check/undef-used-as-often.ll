; Each use of the target has one of the source.
; expect: proved

define i16 @src(i16 %x, i16 %y) {
  %a = mul i16 %x, %y
  %b = lshr i16 %x, 3
  %c = sub i16 %a, %b
  %r = xor i16 %c, -1
  ret i16 %r
}

define i16 @tgt(i16 %x, i16 %y) {
  %b = lshr i16 %x, 3
  %a = mul i16 %y, %x
  %c = sub i16 %b, %a
  %r = add i16 %c, -1
  ret i16 %r
}
