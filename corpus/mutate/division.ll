; A division that only a branch keeps from zero.
; kinds: ir mir object
define i32 @f(i32 noundef %a, i32 noundef %b) {
entry:
  %zero = icmp eq i32 %b, 0
  br i1 %zero, label %done, label %divide
divide:
  %quotient = udiv i32 %a, %b
  br label %done
done:
  %r = phi i32 [ -1, %entry ], [ %quotient, %divide ]
  ret i32 %r
}
