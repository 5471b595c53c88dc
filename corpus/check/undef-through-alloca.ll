; Memory keeps a value undef.
; expect: refuted

define i8 @src(i8 %x) {
  %r = and i8 %x, 0
  ret i8 %r
}

define i8 @tgt(i8 %x) {
  %a = alloca i8
  store i8 %x, ptr %a
  %v = load i8, ptr %a
  %r = xor i8 %v, %v
  ret i8 %r
}
