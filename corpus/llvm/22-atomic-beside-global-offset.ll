; crash on aarch64 in @f: it ended with signal: 11 (SIGSEGV)
; replay: lockstep verify 22-atomic-beside-global-offset.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'

@g = dso_local global [36 x i8] zeroinitializer, align 2

define ptr @f(i8 %x, ptr %p) {
  %old = atomicrmw min ptr %p, i8 %x seq_cst, align 1
  %r = getelementptr i8, ptr @g, i64 1
  ret ptr %r
}
