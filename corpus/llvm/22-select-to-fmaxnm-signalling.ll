; miscompile on aarch64 in @f, pass instruction-select: the result
; replay: lockstep verify 22-select-to-fmaxnm-signalling.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'
; run: f(0x7fa00000) == 0x7f800000

target triple = "aarch64-unknown-linux-gnu"

define float @f(float %0) {
  %2 = fcmp ogt float %0, 0x7FF0000000000000
  %3 = select i1 %2, float %0, float 0x7FF0000000000000
  ret float %3
}
