; The legalizer's artifacts cancel, and leave no copy and nothing dead.

; compile: --target mipsel -O0 --function pair --stop-after legalize
; check-count 1: G_
; check: G_CONSTANT i32 0
; compile: --target mipsel --function pair --emit asm
; check: move $v0, $a0
; check-not: sll
define i64 @pair(i32 %x) {
  %r = zext i32 %x to i64
  ret i64 %r
}

; Extending a truncation is an extension in a register.
; compile: --target aarch64 -O0 --function in_register --trace --stop-after legalize
; check: G_ZEXT_INREG
; check: G_SEXT_INREG
define i32 @in_register(i32 %x) {
  %t = trunc i32 %x to i11
  %z = zext i11 %t to i32
  %s = sext i11 %t to i32
  %r = xor i32 %z, %s
  ret i32 %r
}

; What is known to be extended costs nothing to extend.
; compile: --target mips -O0 --function known --stop-after legalize
; check: G_ASSERT_ZEXT
; check: G_ASSERT_SEXT
; check-not: G_AND
; check-not: G_SEXT_INREG
define i32 @known(i8 zeroext %byte, i16 signext %half, i32 %y) {
  %a = zext i8 %byte to i32
  %b = sext i16 %half to i32
  %less = icmp slt i32 %b, %y
  %c = zext i1 %less to i32
  %r = add i32 %a, %c
  ret i32 %r
}

; A constant is extended as its user needs.
; compile: --target aarch64 -O0 --function store_true --stop-after legalize
; check: G_CONSTANT i32 1
; check-not: G_AND
define void @store_true(ptr %p) {
  store i1 true, ptr %p
  ret void
}

; A division with no routine in the C runtime calls a helper of ours.
; compile: --target mips --function wide_division --emit asm
; check: __lockstep.sdiv.128
; run: wide_division(-0x10000000000000000000000007, 3) == -0x5555555555555555555555557
define i128 @wide_division(i128 %x, i128 %y) {
  %r = sdiv i128 %x, %y
  ret i128 %r
}
