; The argument may be poison.
; expect: refuted

define i8 @src(i8 %x) {
  ret i8 %x
}

define i8 @tgt(i8 noundef %x) {
  ret i8 %x
}
