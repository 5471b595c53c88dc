; Each atomic operation must be indivisible, and at least as ordered as the IR says.
; llc: aarch64 -O0
; llc: aarch64 -O2
; edit: ldar w => ldr w => wrong: that ordering
; edit: stlr w => str w => wrong: that ordering
; edit: dmb ish => dmb ishld => wrong: the seq_cst fence
; edit: ldaxr => ldxr => wrong: read-modify-write
; edit: stlxr => stxr => wrong: read-modify-write
; edit: stlr w1, [x0] => dmb ish | str w1, [x0] | dmb ish => agreed
; edit: stlr w1, [x0] => str w1, [x0] | dmb ish => wrong: that ordering
; edit: ldar w0, [x0] => ldr w9, [x0] | ldar w8, [x0] | mov w0, w9 => gap: may come from another load
; edit: stlr w1, [x0] => str wzr, [x0] | stlr w1, [x0] => wrong: one more: a write
; edit: cbnz w => cmp w1, w1 // => wrong:
; llc: aarch64 -O2 -mattr=+lse
; edit: ldaddal => ldaddl => wrong: that ordering
; edit: stlr w1, [x0] => mvn w9, w1 | swp w9, w9, [x0] | stlr w1, [x0] => wrong: one more: a write
; edit: casal => cas => wrong: that ordering
; edit: ldaddal w1, w0, [x0] => ldar w8, [x0] | add w9, w8, w1 | stlr w9, [x0] | mov w0, w8 => wrong:
; llc: aarch64 -O2 -mattr=+outline-atomics
; edit: ldadd4_acq_rel => ldadd4_relax => wrong: that ordering
; llc: mips -O2
; edit: sync => nop => wrong: that ordering
; edit: __atomic_load_8 | addiu $5, $zero, 2 => __atomic_load_8 | addiu $5, $zero, 0 => wrong: that ordering
; llc: mipsel -O0
define i32 @acquire(ptr %p) {
  %r = load atomic i32, ptr %p acquire, align 4
  ret i32 %r
}

define void @publish(ptr %p, i32 %x) {
  store atomic i32 %x, ptr %p seq_cst, align 4
  ret void
}

define i32 @separate(ptr %p, ptr %q) {
  store atomic i32 1, ptr %p monotonic, align 4
  fence seq_cst
  %r = load atomic i32, ptr %q monotonic, align 4
  ret i32 %r
}

define i32 @add(ptr %p, i32 %x) {
  %r = atomicrmw add ptr %p, i32 %x seq_cst
  ret i32 %r
}

define i1 @lock(ptr %p) {
  %pair = cmpxchg ptr %p, i8 0, i8 1 acq_rel acquire
  %r = extractvalue { i8, i1 } %pair, 1
  ret i1 %r
}

define i64 @wide(ptr %p) {
  %r = load atomic i64, ptr %p acquire, align 8
  ret i64 %r
}
