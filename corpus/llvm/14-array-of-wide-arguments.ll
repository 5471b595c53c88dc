; miscompile on aarch64 in @f, pass instruction-select: the result
; replay: lockstep verify 14-array-of-wide-arguments.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'
; run: f(0, 0, 0, 0x1e1705c117fb485a48fe0e07, 0) == 0

target triple = "aarch64-unknown-linux-gnu"

define i8 @f(i8 %0, i93 %1, i1 %2, [2 x i93] %3, i8 %4) {
  ret i8 %4
}
