; A product carries.
; expect: refuted

define i8 @src(i8 noundef %x, i8 noundef %m) {
  %r = call i8 @llvm.clmul.i8(i8 %x, i8 3)
  ret i8 %r
}

define i8 @tgt(i8 noundef %x, i8 noundef %m) {
  %r = mul i8 %x, 3
  ret i8 %r
}
