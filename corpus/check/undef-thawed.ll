; The source returns one value, and the target a set.
; expect: undecided

define i8 @src(i8 %x) {
  %f = freeze i8 %x
  %p = and i8 %x, 0
  %r = or i8 %f, %p
  ret i8 %r
}

define i8 @tgt(i8 %x) {
  ret i8 %x
}
