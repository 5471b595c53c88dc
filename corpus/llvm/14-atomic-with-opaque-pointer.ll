; crash on aarch64 in @f, pass irtranslator: it ended with signal: 11 (SIGSEGV)
; replay: lockstep verify 14-atomic-with-opaque-pointer.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'

target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %0, i8 %1) {
  %3 = atomicrmw sub ptr %0, i8 %1 monotonic, align 1
  ret void
}
