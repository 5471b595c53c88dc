; The halves of a narrowed operation are combined, and what that builds is legalized in turn.

; compile: --target mipsel --function rotate --trace --stop-after combine-late
; check: combine-late: shifts-rotate
; run: rotate(0x12345678) == 0x34567812
define i32 @rotate(i32 %x) {
  %low = zext i32 %x to i64
  %high = shl i64 %low, 32
  %both = or i64 %high, %low
  %down = lshr i64 %both, 24
  %r = trunc i64 %down to i32
  ret i32 %r
}

; The divisor is a constant only once the sum is in halves. The high multiply that replaces the
; division is 32 bits wide, which AArch64 lowers in turn.
; compile: --target aarch64 --function divide --trace --stop-after combine-late
; check: combine-late: udiv-constant
; check: combine-late: lower-umulh
; compile: --target mips --function divide --emit asm
; check-not: divu
; run: divide(1000, 5) == 100
define i32 @divide(i32 %x, i128 %y) {
  %up = shl i128 %y, 64
  %sum = add i128 %up, 10
  %ten = trunc i128 %sum to i32
  %r = udiv i32 %x, %ten
  ret i32 %r
}
