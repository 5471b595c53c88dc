; Memory may hold undef, of which the target may make an odd number.
; expect: undecided
define i8 @src(ptr %p) {
  %v = load i8, ptr %p
  %r = shl i8 %v, 1
  ret i8 %r
}
define i8 @tgt(ptr %p) {
  %v = load i8, ptr %p
  %r = add i8 %v, %v
  ret i8 %r
}
