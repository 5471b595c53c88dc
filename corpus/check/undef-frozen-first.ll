; Both uses see one value.
; expect: proved

define i16 @src(i16 %x) {
  %r = shl i16 %x, 1
  ret i16 %r
}

define i16 @tgt(i16 %x) {
  %f = freeze i16 %x
  %r = add i16 %f, %f
  ret i16 %r
}
