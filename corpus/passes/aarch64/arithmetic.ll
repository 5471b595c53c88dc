; Operands that fold into their user.

; compile: --target aarch64 --emit asm --function immediates
; check: #16773120
; check: #0xff00ff00ff00ff
; check-not: mov
define i64 @immediates(i64 %a) {
  %x = add i64 %a, 16773120
  %y = xor i64 %x, 71777214294589695
  ret i64 %y
}

; compile: --target aarch64 --emit asm --function shifted
; check: sub x0, x0, x1, lsr #7
define i64 @shifted(i64 %a, i64 %b) {
  %s = lshr i64 %b, 7
  %r = sub i64 %a, %s
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function extended
; check: add x0, x0, w1, sxtw #3
define i64 @extended(i64 %a, i32 %b) {
  %w = sext i32 %b to i64
  %s = shl i64 %w, 3
  %r = add i64 %a, %s
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function remainder
; check: udiv
; check: msub
define i32 @remainder(i32 %a, i32 %b) {
  %r = urem i32 %a, %b
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function long_product
; check: smaddl
; check-not: sxtw
define i64 @long_product(i32 %a, i32 %b, i64 %c) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %p = mul i64 %x, %y
  %r = add i64 %p, %c
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function field
; check: ubfx w0, w0, #5, #7
define i32 @field(i32 %a) {
  %s = lshr i32 %a, 5
  %r = and i32 %s, 127
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function signed_field
; check: sbfx w0, w0, #15, #12
define i32 @signed_field(i32 %a) {
  %s = shl i32 %a, 5
  %r = ashr i32 %s, 20
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function insert
; check: bfi w0, w1, #4, #8
define i32 @insert(i32 %a, i32 %b) {
  %kept = and i32 %a, -4081
  %s = shl i32 %b, 4
  %field = and i32 %s, 4080
  %r = or i32 %kept, %field
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function funnel
; check: extr x0, x0, x1, #9
define i64 @funnel(i64 %a, i64 %b) {
  %r = call i64 @llvm.fshr(i64 %a, i64 %b, i64 9)
  ret i64 %r
}

; A 32-bit instruction has cleared the high half; a caller may not have.
; compile: --target aarch64 --emit asm --function free_extension
; check: add w0
; check-not: mov
define i64 @free_extension(i32 %a, i32 %b) {
  %s = add i32 %a, %b
  %r = zext i32 %s to i64
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function real_extension
; check: mov w0, w0
define i64 @real_extension(i32 %a) {
  %r = zext i32 %a to i64
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function clear_shifted
; check-count 2: bic
; check-not: orn
define i32 @clear_shifted(i32 %a, i32 %b, i32 %c) {
  %l = shl i32 %b, 3
  %nl = xor i32 %l, -1
  %x = and i32 %a, %nl
  %h = lshr i32 %c, 5
  %nh = xor i32 %h, -1
  %r = and i32 %x, %nh
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function insert_low
; check: bfxil w0, w1, #4, #8
define i32 @insert_low(i32 %a, i32 %b) {
  %kept = and i32 %a, -256
  %s = lshr i32 %b, 4
  %field = and i32 %s, 255
  %r = or i32 %kept, %field
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function rotate
; check: ror w0, w0, w1
; check-not: and
define i32 @rotate(i32 %a, i32 %b) {
  %by = and i32 %b, 31
  %r = call i32 @llvm.fshr(i32 %a, i32 %a, i32 %by)
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function joined
; check: extr x0, x0, x1, #9
define i64 @joined(i64 %a, i64 %b) {
  %low = lshr i64 %b, 9
  %high = shl i64 %a, 55
  %r = or i64 %low, %high
  ret i64 %r
}
