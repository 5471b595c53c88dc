; One choice becomes many.
; expect: refuted

define i8 @src(i8 %x) {
entry:
  %f = freeze i8 %x
  br label %loop
loop:
  %again = phi i1 [true, %entry], [false, %loop]
  %s = phi i8 [0, %entry], [%t, %loop]
  %t = xor i8 %s, %f
  br i1 %again, label %loop, label %exit
exit:
  ret i8 %t
}

define i8 @tgt(i8 %x) {
entry:
  br label %loop
loop:
  %again = phi i1 [true, %entry], [false, %loop]
  %s = phi i8 [0, %entry], [%t, %loop]
  %f = freeze i8 %x
  %t = xor i8 %s, %f
  br i1 %again, label %loop, label %exit
exit:
  ret i8 %t
}
