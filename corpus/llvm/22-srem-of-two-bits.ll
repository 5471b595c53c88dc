; hang on aarch64 in @f, pass aarch64-prelegalizer-combiner: llc does not finish
; replay: lockstep verify 22-srem-of-two-bits.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'

define i2 @f(i2 %x) {
  %r = srem i2 %x, 1
  ret i2 %r
}
