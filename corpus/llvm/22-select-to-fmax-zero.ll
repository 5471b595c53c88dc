; unsound-step on aarch64 in @f, pass aarch64-prelegalizer-combiner: a value differs
; replay: lockstep verify 22-select-to-fmax-zero.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'
; run: f(0) == 0x80000000

define float @f(float %x) {
  %c = fcmp ugt float %x, -0.0
  %r = select i1 %c, float %x, float -0.0
  ret float %r
}
