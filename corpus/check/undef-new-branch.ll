; A divisor that is not poison may yet be undef, which no branch may be on.
; expect: refuted

define i8 @src(i8 %x) {
  %d = or i8 %x, 1
  %q = udiv i8 0, %d
  ret i8 0
}

define i8 @tgt(i8 %x) {
  %c = icmp eq i8 %x, 0
  br i1 %c, label %a, label %b
a:
  ret i8 0
b:
  ret i8 0
}
