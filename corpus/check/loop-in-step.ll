; By induction.
; expect: proved

define i32 @src(i32 noundef %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %s = phi i32 [%x, %entry], [%t, %loop]
  %t = mul i32 %s, 3
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %t
}

define i32 @tgt(i32 noundef %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %s = phi i32 [%x, %entry], [%t, %loop]
  %d = shl i32 %s, 1
  %t = add i32 %d, %s
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %t
}
