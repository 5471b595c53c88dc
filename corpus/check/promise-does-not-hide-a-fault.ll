; The promises of the source hold, so they explain nothing.
; expect: refuted

define i8 @src(ptr readonly captures(none) %p) nounwind willreturn memory(argmem: read) {
  %v = load i8, ptr %p
  ret i8 %v
}

define i8 @tgt(ptr readonly captures(none) %p) {
  ret i8 0
}
