; crash on aarch64 in @f, pass aarch64-isel: Cannot select: i32 = setcc Constant:i128<0>, seteq:ch
; replay: lockstep verify 22-maximum-fp128.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"

target triple = "aarch64-unknown-linux-gnu"

define fp128 @f(fp128 %0) {
  %2 = call fp128 @llvm.maximum.f128(fp128 %0, fp128 %0)
  ret fp128 %2
}

declare fp128 @llvm.maximum.f128(fp128, fp128)
