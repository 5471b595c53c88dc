; crash on mips in @f, pass mips-isel: Do not know how to promote this operator!
; replay: lockstep verify 22-atomic-usub-sat.ll --target mips -O2 --llc "llc-22 '-global-isel=0'"

target triple = "mips-unknown-linux-gnu"

define void @f(ptr %0, i8 %1) {
  %3 = atomicrmw usub_sat ptr %0, i8 %1 acq_rel, align 1
  ret void
}
