; The sign of a NaN is one value, and cannot follow each use of an undef argument.
; expect: undecided

define i32 @src(i32 %x) {
  %n = fdiv float 0.0, 0.0
  %b = bitcast float %n to i32
  %z = and i32 %x, 0
  %r = or i32 %b, %z
  ret i32 %r
}

define i32 @tgt(i32 %x) {
  %s = and i32 %x, -2147483648
  %r = or i32 %s, 2143289344
  ret i32 %r
}
