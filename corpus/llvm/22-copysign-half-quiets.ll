; miscompile on aarch64 in @f, pass aarch64-isel: the result
; replay: lockstep verify 22-copysign-half-quiets.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"
; run: f(0x7c01, 0) == 0x7c01

target triple = "aarch64-unknown-linux-gnu"

define half @f(half %0, half %1) {
  %3 = call half @llvm.copysign.f16(half %0, half %1)
  ret half %3
}

declare half @llvm.copysign.f16(half, half)
