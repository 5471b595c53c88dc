; A thread-local variable has its own kind of section and of relocation.
; llc: aarch64 -O2
; edit: .section .tdata,"awT",@progbits => .data => wrong: a thread-local one
; edit: .data => .section .tdata.plain,"awT",@progbits => wrong: one that threads share
; edit: mrs x8, TPIDR_EL0 | add x8, x8, :tprel_hi12:own | add x8, x8, :tprel_lo12_nc:own => adrp x8, own | add x8, x8, :lo12:own => wrong: one for a thread-local variable
; llc: aarch64 -O2 -relocation-model=pic
; edit: str x30, [sp, #-16]! => sub sp, sp, 16 && ldr x30, [sp], #16 => add sp, sp, 16 => wrong:
; edit: blr x1 => blr x7 => wrong: a jump to
; edit: adrp x0, :tlsdesc:own => adrp x5, :tlsdesc:own => wrong: a read
; edit: .tlsdesccall own => nop => gap: has no R_AARCH64_TLSDESC_CALL
; edit: first: => first: | add x9, x9, :tprel_hi12:own => wrong: a shared library
; llc: aarch64 -O2 -emulated-tls
; expect: gap: emulated thread-local storage
; llc: mipsel -O2
; edit: %tprel_hi(own) => %hi(own) && %tprel_lo(own) => %lo(own) => wrong: one for a thread-local variable
; edit: %tprel_ => %dtprel_ => wrong: a read
; llc: mips -O2 -relocation-model=pic
; edit: %tlsgd(elsewhere) => %got(elsewhere) => wrong: one for a thread-local variable
; edit: %tlsgd(elsewhere) => %gottprel(elsewhere) => wrong: `__tls_get_addr`
; edit: %dtprel_hi(own) => %dtprel_hi(elsewhere) => wrong: another library
@own = internal thread_local global i32 1
@elsewhere = external thread_local global i32
@plain = internal global i32 2

define i32 @first() {
  %r = load i32, ptr @own
  ret i32 %r
}

define i32 @second() {
  %r = load i32, ptr @elsewhere
  ret i32 %r
}
