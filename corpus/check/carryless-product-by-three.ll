; Nothing is carried.
; expect: proved

define i8 @src(i8 noundef %x, i8 noundef %m) {
  %r = call i8 @llvm.clmul.i8(i8 %x, i8 3)
  ret i8 %r
}

define i8 @tgt(i8 noundef %x, i8 noundef %m) {
  %d = shl i8 %x, 1
  %r = xor i8 %x, %d
  ret i8 %r
}
