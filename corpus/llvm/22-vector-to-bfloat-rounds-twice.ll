; miscompile on aarch64 in @f, pass aarch64-isel: the result
; replay: lockstep verify 22-vector-to-bfloat-rounds-twice.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"
; run: f(0x1010001) == 0x4b81

target triple = "aarch64-unknown-linux-gnu"

define <4 x bfloat> @f(<4 x i32> %0) {
  %2 = uitofp <4 x i32> %0 to <4 x bfloat>
  ret <4 x bfloat> %2
}
