; Flags that hold, beside operations on which none would.
; kinds: ir mir object
define i32 @f(i32 noundef %a, i32 noundef %b) {
  %low = and i32 %a, 255
  %scaled = shl nuw nsw i32 %low, 4
  %tagged = or disjoint i32 %scaled, 3
  %small = lshr i32 %b, 20
  %sum = add nuw nsw i32 %tagged, %small
  %next = add i32 %a, 100
  %wrapped = icmp slt i32 %next, %a
  %gap = sub i32 %b, %sum
  %mixed = xor i32 %gap, %next
  %r = select i1 %wrapped, i32 %sum, i32 %mixed
  ret i32 %r
}
