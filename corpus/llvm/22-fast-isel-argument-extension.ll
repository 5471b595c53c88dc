; miscompile on aarch64 in @f, pass aarch64-isel: the result
; replay: lockstep verify 22-fast-isel-argument-extension.ll --target aarch64 -O0 --llc "llc-22 '-global-isel=0'"
; run: f(0) == 0

target triple = "aarch64-unknown-linux-gnu"

define i64 @f(i8 signext %0) {
  %2 = sext i8 %0 to i64
  ret i64 %2
}
