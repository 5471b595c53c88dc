; miscompile on aarch64 in @f, pass instruction-select: the result
; replay: lockstep verify 14-extension-of-freeze.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'
; run: f(0) == 0

target triple = "aarch64-unknown-linux-gnu"

define i64 @f(i32 %0) {
  %2 = freeze i32 %0
  %3 = zext i32 %2 to i64
  ret i64 %3
}
