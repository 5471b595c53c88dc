; An alloca is filled in part, turn by turn, and then escapes.
; expect: proved
declare void @g(ptr)
define i8 @src(i8 noundef %x) {
entry:
  %a = alloca [8 x i8]
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %loop]
  %p = getelementptr inbounds i8, ptr %a, i8 %i
  %v = mul i8 %x, 4
  store i8 %v, ptr %p
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 7
  br i1 %more, label %loop, label %exit
exit:
  call void @g(ptr %a)
  %r = load i8, ptr %a
  ret i8 %r
}
define i8 @tgt(i8 noundef %x) {
entry:
  %a = alloca [8 x i8]
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %loop]
  %p = getelementptr inbounds i8, ptr %a, i8 %i
  %v = shl i8 %x, 2
  store i8 %v, ptr %p
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 7
  br i1 %more, label %loop, label %exit
exit:
  call void @g(ptr %a)
  %r = load i8, ptr %a
  ret i8 %r
}
