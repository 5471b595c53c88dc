; miscompile on aarch64 in @f, pass instruction-select: the result
; replay: lockstep verify 14-half-constant-quiets.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'
; run: f() == 0x7c60

target triple = "aarch64-unknown-linux-gnu"

define half @f() {
  ret half 0xH7C60
}
