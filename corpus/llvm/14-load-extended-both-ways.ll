; miscompile on aarch64 in @f, pass aarch64-O0-prelegalizer-combiner, rule 5: the result
; replay: lockstep verify 14-load-extended-both-ways.ll --target aarch64 -O0 --llc 'llc-14 -global-isel'
; run: f(0x5540013deb, -1, 0x5540013dea) == 0

target triple = "aarch64-unknown-linux-gnu"

define i64 @f(ptr %0, i8 %1, ptr %2) {
  store i8 %1, ptr %0, align 1
  %4 = load i16, ptr %2, align 2
  %5 = zext i16 %4 to i32
  %6 = zext i32 %5 to i64
  %7 = sext i32 %5 to i64
  %8 = xor i64 %6, %7
  ret i64 %8
}
