; The state that a caller counts on: the modes of floats, reserved registers and the stack's top.
; llc: aarch64 -O2
; edit: leaf: => leaf: | mov x9, 0x1000000 | msr fpcr, x9 => wrong: fpcr on return
; edit: bl outside => mov x9, 0x400000 | msr fpcr, x9 | bl outside | msr fpcr, xzr => wrong: fpcr at the call
; edit: leaf: => leaf: | mov x9, 0x400000 | msr fpcr, x9 | msr fpcr, xzr => agreed
; edit: leaf: => leaf: | msr tpidr_el0, xzr => wrong: tpidr_el0 on return
; edit: leaf: => leaf: | stur x0, [sp, -8] => wrong: below the stack pointer
; edit: leaf: => leaf: | stp x0, x1, [sp, -16] => wrong: below the stack pointer
; edit: leaf: => leaf: | stp q0, q1, [sp, -64]! | str q2, [sp, -16]! | add sp, sp, 80 => agreed
; edit: leaf: => leaf: | str x0, [sp, -16]! | add sp, sp, 16 | ldur x0, [sp, -16] => wrong: after a read below
; edit: leaf: => leaf: | str x0, [sp, -16]! | add sp, sp, 16 | sub sp, sp, 16 | ldr x0, [sp], 16 => wrong: the result
; edit: leaf: => leaf: | str x0, [sp, -16]! | ldr x9, [sp], 16 | b 1f | 1: | sub sp, sp, 16 | ldr x0, [sp], 16 => wrong: the result
; edit: leaf: => leaf: | mov x9, sp | stp x1, x0, [sp, -16]! | mov sp, x9 | str x1, [sp, -16]! | ldp x1, x0, [sp], 16 => wrong: the result
; edit: leaf: => leaf: | str x0, [sp, -16]! | str x1, [sp, -16]! | add sp, sp, 16 | sub sp, sp, 16 | ldr x0, [sp, 16] | add sp, sp, 32 => agreed
; edit: leaf: => leaf: | mov x18, 0 => agreed
; llc: aarch64 -O2 -mattr=+reserve-x18
; edit: leaf: => leaf: | mov x18, 0 => wrong: the reserved register 18
; edit: leaf: => leaf: | mov x9, x18 | mov x18, 0 | mov x18, x9 => wrong: the reserved register 18
; llc: mips -O2
; edit: leaf: => leaf: | move $8, $27 | move $27, $4 | move $27, $8 => wrong: the reserved register 27
; edit: leaf: => leaf: | addiu $sp, $sp, -8 | sw $4, 0($sp) | addiu $sp, $sp, 8 | addiu $sp, $sp, -8 | lw $4, 0($sp) | addiu $sp, $sp, 8 => wrong: the result
; edit: leaf: => leaf: | li $8, 1 | ctc1 $8, $31 => wrong: $fcsr on return
; edit: leaf: => leaf: | sw $4, -4($sp) => wrong: below the stack pointer
; edit: leaf: => leaf: | move $26, $4 => wrong: the reserved register 26
; llc: mipsel -O2 -mattr=+noabicalls -mgpopt
; edit: leaf: => leaf: | move $gp, $zero => wrong: the reserved register 28
@small = dso_local global i32 1

declare void @outside()

define i32 @leaf(i32 %x) {
  %r = add i32 %x, 3
  ret i32 %r
}

define i32 @caller() {
  call void @outside()
  %r = load i32, ptr @small
  ret i32 %r
}
