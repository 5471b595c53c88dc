; Lanes have no provenance.
; expect: undecided

define i8 @src(<2 x ptr> %v) {
  %p = extractelement <2 x ptr> %v, i32 0
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt(<2 x ptr> %v) {
  ret i8 0
}
