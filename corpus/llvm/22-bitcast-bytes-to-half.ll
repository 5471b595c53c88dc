; crash on aarch64 in @f, pass aarch64-isel: Cannot select: i32 = any_extend
; replay: lockstep verify 22-bitcast-bytes-to-half.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"

define half @f(<2 x i8> %v) {
  %r = bitcast <2 x i8> %v to half
  ret half %r
}
