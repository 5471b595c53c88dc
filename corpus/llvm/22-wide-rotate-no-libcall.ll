; crash on aarch64 in @f, pass aarch64-isel: unsupported library call operation
; replay: lockstep verify 22-wide-rotate-no-libcall.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"

target triple = "aarch64-unknown-linux-gnu"

define i199 @f(i199 %0, i199 %1) {
  %3 = call i199 @llvm.fshr.i199(i199 %0, i199 %0, i199 %1)
  ret i199 %3
}

declare i199 @llvm.fshr.i199(i199, i199, i199)
