; miscompile on aarch64 in @f, pass instruction-select: the result
; replay: lockstep verify 14-bit-field-of-no-bits.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'
; run: f(1) == 0

target triple = "aarch64-unknown-linux-gnu"

define i32 @f(i32 %0) {
  %2 = and i32 %0, 1
  %3 = lshr i32 %2, 1
  ret i32 %3
}
