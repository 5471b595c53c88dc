; An unknown function may give undef back.
; expect: undecided

declare i8 @g(i8)

define i8 @src(i8 %x) {
  %v = call i8 @g(i8 %x)
  %r = shl i8 %v, 1
  ret i8 %r
}

define i8 @tgt(i8 %x) {
  %v = call i8 @g(i8 %x)
  %r = add i8 %v, %v
  ret i8 %r
}
