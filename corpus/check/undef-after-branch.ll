; A branch on it shows that it is one value.
; expect: proved

define i1 @src(i1 %c) {
  br i1 %c, label %a, label %b
a:
  ret i1 false
b:
  ret i1 false
}

define i1 @tgt(i1 %c) {
  %r = xor i1 %c, %c
  ret i1 %r
}
