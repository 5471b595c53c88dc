; Each use of undef may differ.
; expect: undecided

define i8 @src() {
  ret i8 0
}

define i8 @tgt() {
  %r = xor i8 undef, undef
  ret i8 %r
}
