; A constant moves to the right at every level, and two constants are left alone.
; compile: --target aarch64 -O0 --function compare --stop-after canonicalize
; check: intpred(sgt), %0
; compile: --target aarch64 -O0 --function compare --emit asm
; check: , #42
; compile: --target aarch64 -O0 --function compare --stop-after canonicalize --no-canonicalize
; check: intpred(slt), %1
; compile: --target mips -O0 --function both --trace --stop-after legalize
; check-not: constant-to-the-right
; run: compare(43) == 1
; run: compare(42) == 0
define i1 @compare(i64 %a) {
  %r = icmp slt i64 42, %a
  ret i1 %r
}

define i32 @both() {
  %r = mul i32 19, 23
  ret i32 %r
}

; The editor restores the form when an operand becomes a constant, whatever is disabled.
; compile: --target mips --function later --trace --stop-after combine --disable-rule constant-to-the-right
; check: combine: fold-constants
; check: combine: constant-to-the-right
define i32 @later(i32 %x) {
  %c = add i32 3, 4
  %r = xor i32 %c, %x
  ret i32 %r
}
