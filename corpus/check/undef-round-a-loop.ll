; A phi carries undef into the loop.
; expect: refuted

define i8 @src(i8 %x, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%j, %loop]
  %s = phi i8 [%x, %entry], [%t, %loop]
  %t = shl i8 %s, 1
  %j = add i8 %i, 1
  %c = icmp ult i8 %j, %n
  br i1 %c, label %loop, label %exit
exit:
  ret i8 %t
}

define i8 @tgt(i8 %x, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%j, %loop]
  %s = phi i8 [%x, %entry], [%t, %loop]
  %t = add i8 %s, %s
  %j = add i8 %i, 1
  %c = icmp ult i8 %j, %n
  br i1 %c, label %loop, label %exit
exit:
  ret i8 %t
}
