; A call may give undef, whatever it is given.
; expect: undecided
declare i8 @g()
define i8 @src(ptr %p) {
  %v = call i8 @g()
  %r = shl i8 %v, 1
  ret i8 %r
}
define i8 @tgt(ptr %p) {
  %v = call i8 @g()
  %r = add i8 %v, %v
  ret i8 %r
}
