; With an odd %n the loop is endless, which only the target rules out.
; expect: undecided
define i32 @src(i32 noundef %x, i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %s = phi i32 [%x, %entry], [%t, %loop]
  %t = mul i32 %s, 4
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %t
}
define i32 @tgt(i32 noundef %x, i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %s = phi i32 [%x, %entry], [%t, %loop]
  %t = shl i32 %s, 2
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret i32 %t
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
