; A loop of up to eight turns.
; kinds: ir mir object
define i32 @f(i32 noundef %a, i32 noundef %b) {
entry:
  %last = and i32 %b, 7
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %next, %turn ]
  %sum = phi i32 [ %a, %entry ], [ %more, %turn ]
  %double = shl i32 %sum, 1
  %more = xor i32 %double, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %i, %last
  br i1 %again, label %turn, label %done
done:
  ret i32 %more
}
