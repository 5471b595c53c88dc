; miscompile on aarch64 in @f, pass aarch64-isel: the result
; replay: lockstep verify 22-select-to-fmin-zero.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"
; run: f(0) == 0

target triple = "aarch64-unknown-linux-gnu"

define float @f(float %0) {
  %2 = fcmp ugt float %0, 0x8000000000000000
  %3 = select i1 %2, float 0x8000000000000000, float %0
  ret float %3
}
