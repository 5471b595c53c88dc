; With undef the source gives a multiple of 3, and the target anything.
; expect: refuted

define i16 @src(i16 %x) {
  %w = and i16 %x, 255
  %r = mul i16 %w, 3
  ret i16 %r
}

define i16 @tgt(i16 %x) {
  %w = and i16 %x, 255
  %d = shl i16 %w, 1
  %r = add i16 %d, %w
  ret i16 %r
}
