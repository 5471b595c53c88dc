; A callee gives undef back.
; expect: refuted

define i8 @same(i8 %x) {
  ret i8 %x
}

define i8 @src(i8 %x) {
  %v = call i8 @same(i8 %x)
  %r = shl i8 %v, 1
  ret i8 %r
}

define i8 @tgt(i8 %x) {
  %v = call i8 @same(i8 %x)
  %r = add i8 %v, %v
  ret i8 %r
}
