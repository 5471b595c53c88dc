; The source can take the same element twice.
; expect: proved

define i16 @src(i16 %x, i16 %y) {
  %a = and i16 %x, %y
  %o = or i16 %x, %y
  %r = add i16 %a, %o
  ret i16 %r
}

define i16 @tgt(i16 %x, i16 %y) {
  %r = add i16 %x, %y
  ret i16 %r
}
