; The two high halves differ for a negative factor.
; expect: refuted

define i8 @src(i8 noundef %x, i8 noundef %m) {
  %r = call i8 @llvm.smulh.i8(i8 %x, i8 %m)
  ret i8 %r
}

define i8 @tgt(i8 noundef %x, i8 noundef %m) {
  %r = call i8 @llvm.umulh.i8(i8 %x, i8 %m)
  ret i8 %r
}
