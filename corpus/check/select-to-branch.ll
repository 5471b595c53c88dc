; A branch on poison is undefined.
; expect: refuted

define i8 @src(i1 %c) {
  %r = select i1 %c, i8 1, i8 2
  ret i8 %r
}

define i8 @tgt(i1 %c) {
  br i1 %c, label %a, label %b
a:
  ret i8 1
b:
  ret i8 2
}
