; miscompile on aarch64 in @f, pass instruction-select: argument 2 of the call to @outside0
; replay: lockstep verify 22-array-of-i128-argument.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'
; run: f(0, 0, 0)

target triple = "aarch64-unknown-linux-gnu"

declare i8 @outside0(i8, [1 x i128])

define void @f(i8 %0, i8 %1, [1 x i128] %2) {
  %4 = call i8 @outside0(i8 %1, [1 x i128] %2)
  ret void
}
