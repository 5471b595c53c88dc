; Right for a number and for undef, and wrong where only one bit is undef.
; expect: undecided

define i8 @src(i8 %x) {
  ret i8 %x
}

define i8 @tgt(i8 %x) {
  %d = add i8 %x, %x
  %r = sub i8 %d, %x
  ret i8 %r
}
