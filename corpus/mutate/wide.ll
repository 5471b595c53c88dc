; Two registers for each value on MIPS.
; kinds: ir mir object
define i64 @f(i64 noundef %a, i32 noundef %b) {
  %long = sext i32 %b to i64
  %sum = add i64 %a, %long
  %high = lshr i64 %sum, 36
  %flipped = xor i64 %high, 81985529216486895
  %less = icmp slt i64 %sum, %a
  %r = select i1 %less, i64 %flipped, i64 %sum
  ret i64 %r
}
