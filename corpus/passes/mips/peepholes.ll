; Immediates, branches on zero, conditional moves, bit fields, HI and LO, and delay slots.

; compile: --target mipsel --emit asm --function immediates
; check: , -5
; check: , 61680
; check: sltiu
; check-not: $zero
define i1 @immediates(i32 %a) {
  %x = add i32 %a, -5
  %y = and i32 %x, 61680
  %c = icmp ult i32 %y, 1000
  ret i1 %c
}

; compile: --target mipsel --emit asm --function offset
; check: jr $ra
; check: lw $v0, -32768($a0)
; check-not: nop
define i32 @offset(ptr %p) {
  %a = getelementptr i8, ptr %p, i32 -32768
  %x = load i32, ptr %a
  ret i32 %x
}

; compile: --target mipsel --emit asm --function unaligned
; check: lwl $v0, 3($a0)
; check: lwr $v0, 0($a0)
define i32 @unaligned(ptr %p) {
  %x = load i32, ptr %p, align 1
  ret i32 %x
}

; compile: --target mipsel --emit asm --function sign
; check: z $a0
; check-not: slt
define void @sign(i32 %a, ptr %p) {
  %c = icmp sgt i32 %a, 0
  br i1 %c, label %yes, label %no
yes:
  store volatile i32 0, ptr %p
  ret void
no:
  ret void
}

; compile: --target mipsel --emit asm --function move
; check: movz
; check-not: slt
define i32 @move(i32 %a, i32 %x, i32 %y) {
  %c = icmp eq i32 %a, 0
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}

; compile: --target mipsel --emit asm --function field
; check: ext $v0, $a0, 5, 7
define i32 @field(i32 %a) {
  %s = lshr i32 %a, 5
  %r = and i32 %s, 127
  ret i32 %r
}

; compile: --target mipsel --emit asm --function insert
; check: $a1, 4, 8
; check-not: and
define i32 @insert(i32 %a, i32 %b) {
  %kept = and i32 %a, -4081
  %s = shl i32 %b, 4
  %field = and i32 %s, 4080
  %r = or i32 %kept, %field
  ret i32 %r
}

; compile: --target mipsel --emit asm --function bytes
; check-count 1: wsbh
; check-count 1: rotr
; check-count 1: seh
define i32 @bytes(i32 %a, i16 %b) {
  %x = call i32 @llvm.bswap(i32 %a)
  %y = sext i16 %b to i32
  %r = add i32 %x, %y
  ret i32 %r
}

; compile: --target mipsel --emit asm --function multiply_add
; check: mthi
; check: mtlo
; check: maddu
; check-not: mul $
; check-not: sltu
define i64 @multiply_add(i32 %a, i32 %b, i64 %c) {
  %x = zext i32 %a to i64
  %y = zext i32 %b to i64
  %p = mul i64 %x, %y
  %r = add i64 %p, %c
  ret i64 %r
}

; compile: --target mipsel --emit asm --function multiply_subtract
; check: msub $
; check-not: mul $
; check-not: sltu
define i64 @multiply_subtract(i32 %a, i32 %b, i64 %c) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %p = mul i64 %x, %y
  %r = sub i64 %c, %p
  ret i64 %r
}

; The sum stays in HI and LO.
; compile: --target mipsel --emit asm --function two_products
; check-count 1: mult
; check-count 1: madd
; check-not: mthi
; check-not: mul $
define i64 @two_products(i32 %a, i32 %b, i32 %c, i32 %d) {
  %w = sext i32 %a to i64
  %x = sext i32 %b to i64
  %y = sext i32 %c to i64
  %z = sext i32 %d to i64
  %p = mul i64 %w, %x
  %q = mul i64 %y, %z
  %r = add i64 %p, %q
  ret i64 %r
}

; compile: --target mipsel --emit asm --function quotient_and_remainder
; check-count 1: divu
; check-count 1: mflo
; check-count 1: mfhi
define i32 @quotient_and_remainder(i32 %a, i32 %b) {
  %q = udiv i32 %a, %b
  %m = urem i32 %a, %b
  %r = xor i32 %q, %m
  ret i32 %r
}

; The branch takes an instruction that only one path needs, since it does the other no harm.
; compile: --target mipsel --emit asm --function hoisted_slot
; check-not: nop
define i32 @hoisted_slot(i32 %a, i32 %b, ptr %p) {
  %c = icmp eq i32 %a, %b
  br i1 %c, label %yes, label %no
yes:
  %x = xor i32 %a, 5
  store i32 %x, ptr %p
  ret i32 %x
no:
  %y = xor i32 %b, 9
  store i32 %y, ptr %p
  ret i32 %y
}

; A load may fault on the other path.
; compile: --target mipsel --emit asm --function guarded_load
; check: $a0, $zero
; check: nop
; check: lw
define i32 @guarded_load(ptr %p, ptr %q) {
  %c = icmp eq ptr %p, null
  br i1 %c, label %yes, label %no
yes:
  %x = load i32, ptr %q
  %a = add i32 %x, 1
  ret i32 %a
no:
  %y = load i32, ptr %p
  %b = add i32 %y, 2
  ret i32 %b
}

; compile: --target mipsel --emit asm --function masked_field
; check: ext $v0, $a0, 4, 8
define i32 @masked_field(i32 %a) {
  %m = and i32 %a, 4080
  %r = lshr i32 %m, 4
  ret i32 %r
}

; compile: --target mipsel --emit asm --function rotate
; check: rotrv $v0, $a0, $a1
; check-not: and
define i32 @rotate(i32 %a, i32 %b) {
  %by = and i32 %b, 31
  %r = call i32 @llvm.fshr(i32 %a, i32 %a, i32 %by)
  ret i32 %r
}
