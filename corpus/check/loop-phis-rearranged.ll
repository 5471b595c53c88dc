; The phis have other names and another order, and the target has one less.
; expect: proved
declare i32 @g(i32)
define i32 @src(i32 noundef %x, i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %copy = phi i32 [0, %entry], [%next, %loop]
  %s = phi i32 [%x, %entry], [%t, %loop]
  %r = call i32 @g(i32 %copy)
  %t = xor i32 %s, %r
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %t
}
define i32 @tgt(i32 noundef %x, i32 noundef %n) {
entry:
  br label %loop
loop:
  %a = phi i32 [%x, %entry], [%t, %loop]
  %z = phi i32 [0, %entry], [%next, %loop]
  %r = call i32 @g(i32 %z)
  %t = xor i32 %r, %a
  %next = add i32 %z, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %t
}
