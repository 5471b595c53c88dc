; Each volatile access is made once, whole, and in its order.
; llc: aarch64 -O0
; llc: aarch64 -O2
; edit: ldr wzr, [x0] => nop => wrong: the volatile load
; edit: ldr wzr, [x0] => ldr wzr, [x0] | ldr wzr, [x0] => wrong: more
; edit: ldr wzr, [x0] => ldrh wzr, [x0] | ldrh wzr, [x0, 2] => wrong: one indivisible access
; edit: str w1, [x0] => strb wzr, [x0] | str w1, [x0] => wrong: one more: a write
; edit: str w1, [x0] => ldr w9, [x0] | str w1, [x0] => wrong: one more: a read
; edit: str w1, [x0] => nop => wrong: the volatile store
; edit: str w1, [x0] | str w2, [x0, #4] => str w2, [x0, #4] | str w1, [x0] => wrong: in its order
; edit: str w1, [x0] | str w2, [x0, #4] => stp w1, w2, [x0] => wrong: one indivisible access
; edit: str w0, [sp, #12] => nop && ldr w0, [sp, #12] => nop => wrong: a local
; llc: mips -O2
; edit: lw $1, 0($4) => nop => wrong: the volatile load
; llc: mipsel -O0
define void @acknowledge(ptr %p) {
  %r = load volatile i32, ptr %p
  ret void
}

define void @program(ptr %p, i32 %a, i32 %b) {
  %q = getelementptr i32, ptr %p, i32 1
  store volatile i32 %a, ptr %p
  store volatile i32 %b, ptr %q
  store volatile i32 0, ptr %p
  ret void
}

define i32 @local(i32 %x) {
  %slot = alloca i32
  store volatile i32 %x, ptr %slot
  %r = load volatile i32, ptr %slot
  ret i32 %r
}

define void @pieces(ptr noalias %p, ptr noalias %q) {
  %v = load volatile i96, ptr %p, align 1
  store volatile i96 %v, ptr %q, align 1
  call void @llvm.memcpy.p0.p0.i32(ptr %p, ptr %q, i32 23, i1 true)
  ret void
}
