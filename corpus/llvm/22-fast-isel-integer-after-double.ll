; miscompile on mipsel in @f, pass mips-isel: the result
; replay: lockstep verify 22-fast-isel-integer-after-double.ll --target mipsel -O2 --llc 'llc-22 -fast-isel'
; run: f(0, 0, 0) == 0

target triple = "mipsel-unknown-linux-gnu"

define i32 @f(float %0, double %1, i32 %2) {
  ret i32 %2
}
