; What markers ask of single instructions.

; compile: --target aarch64 --emit asm --function volatile_vectors
; check-count 4: ldr q
; check-count 4: str q
; check-not: ldr x
; check-not: str x
; check-not: ldr w
; check-not: strb
define void @volatile_vectors(ptr %p, ptr %q, i8 %byte) {
  %a = load volatile <8 x i16>, ptr %p
  store volatile <8 x i16> %a, ptr %q
  %b = load volatile <2 x ptr>, ptr %p
  store volatile <2 x ptr> %b, ptr %q
  %c = load volatile i128, ptr %p
  store volatile i128 %c, ptr %q
  %d = load volatile <16 x i8>, ptr %p
  %e = insertelement <16 x i8> %d, i8 %byte, i32 3
  store volatile <16 x i8> %e, ptr %q
  ret void
}

; compile: --target aarch64 --emit asm --function strictly_aligned
; check-count 2: ldr w
; check-count 8: ldrh
; check-count 10: strb
; check-not: ldr x
; check-not: ldr q
; check-not: str d
define i64 @strictly_aligned(ptr %p, ptr %q, double %x) "target-features"="+strict-align" {
  %a = load volatile i64, ptr %p, align 4
  %b = load volatile i128, ptr %p, align 2
  store double %x, ptr %q, align 1
  store i8 1, ptr %p
  %next = getelementptr i8, ptr %p, i64 1
  store i8 2, ptr %next
  ret i64 %a
}

; compile: --target aarch64 --emit asm --function wide_atomics
; check: ldxp
; check: stxp
; check: ldaxp
; check: stxp
; check: ldxp xzr
; check: stlxp
; check: ldaxp
; check: stlxp
; check: stlxp
; check-not: __atomic
define i128 @wide_atomics(ptr %p) {
  %a = load atomic i128, ptr %p monotonic, align 16
  %b = load atomic i128, ptr %p acquire, align 16
  store atomic i128 %a, ptr %p release, align 16
  %pair = cmpxchg ptr %p, i128 %a, i128 %b seq_cst seq_cst
  %c = extractvalue { i128, i1 } %pair, 0
  ret i128 %c
}

declare i32 @other(i32)
declare void @llvm.trap()

; compile: --target aarch64 --emit asm --function no_tail
; check: bl other
define i32 @no_tail(i32 %x) {
  %r = notail call i32 @other(i32 %x)
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function no_tails
; check: bl other
define i32 @no_tails(i32 %x) "disable-tail-calls"="true" {
  %r = tail call i32 @other(i32 %x)
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function trap_by_call
; check: bl report
define void @trap_by_call() {
  call void @llvm.trap() "trap-func-name"="report"
  unreachable
}

; compile: --target aarch64 --emit asm --function no_table
; check-not: br x17
define i32 @no_table(i32 %x) "no-jump-tables"="true" {
  switch i32 %x, label %e [i32 0, label %a i32 1, label %b i32 2, label %c i32 3, label %d i32 4, label %a]
a:
  ret i32 5
b:
  ret i32 9
c:
  ret i32 2
d:
  ret i32 7
e:
  ret i32 0
}

; compile: --target aarch64 --emit asm --function copy_of_any_length
; check-not: mem
; compile: --target mips -O0 --emit asm --function copy_of_any_length
; check-not: jalr
define void @copy_of_any_length(ptr %p, ptr %q, i8 %n) {
  %length = zext i8 %n to i32
  call void @llvm.memcpy.inline.p0.p0.i32(ptr %p, ptr %q, i32 %length, i1 false)
  call void @llvm.memset.inline.p0.i32(ptr %q, i8 %n, i32 %length, i1 false)
  ret void
}

; compile: --target mips --emit asm --function volatile_double
; check-count 1: ldc1
; check-count 2: sdc1
define void @volatile_double(ptr %p, ptr %q) {
  %a = load volatile double, ptr %p
  store volatile double %a, ptr %q
  store volatile double 1.0, ptr %q
  ret void
}

declare i32 @bound_early(i32) nonlazybind

; compile: --target aarch64 --emit asm --function no_stub
; check: :got:bound_early
; check: br x16
; compile: --target mips --emit asm --function no_stub
; check: %got(bound_early)
define i32 @no_stub(i32 %x) {
  %r = call i32 @bound_early(i32 %x)
  ret i32 %r
}

; compile: --target aarch64 -O0 --emit asm --trace --function short_copies
; check-count 2: expand-inline
; check-not: bl mem
define void @short_copies(ptr %p, ptr %q, i8 %byte) {
  call void @llvm.memcpy.inline.p0.p0.i32(ptr align 8 %p, ptr align 8 %q, i32 47, i1 false)
  call void @llvm.memset.inline.p0.i32(ptr align 4 %q, i8 %byte, i32 41, i1 false)
  ret void
}

; compile: --target aarch64 --emit asm --function volatile_copies
; check-not: bl mem
define void @volatile_copies(ptr %p, ptr %q, i8 %byte) {
  call void @llvm.memcpy.inline.p0.p0.i32(ptr %p, ptr %q, i32 19, i1 true)
  call void @llvm.memset.inline.p0.i32(ptr %q, i8 %byte, i32 3, i1 true)
  ret void
}

; compile: --target aarch64 --emit asm --function failed_check
; check: brk #21763
define i32 @failed_check(i32 %x) {
  %bad = icmp eq i32 %x, 0
  br i1 %bad, label %stop, label %go
stop:
  call void @llvm.ubsantrap(i8 3)
  unreachable
go:
  ret i32 %x
}

; compile: --target aarch64 --emit asm --function intrinsic_is_no_tail_call
; check: bl memset
define void @intrinsic_is_no_tail_call(ptr %p, i64 %length) {
  notail call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %length, i1 false)
  ret void
}

; compile: --target mips --emit asm --disable-rule mips-lw,mips-sw --function volatile_words
; check-not: lwl
; check-not: swl
define void @volatile_words(ptr %p, ptr %q) {
  %v = load volatile i32, ptr %p
  store volatile i32 %v, ptr %q
  ret void
}
