; abi on aarch64 in @f, pass instruction-select: the extension of the result to 32 bits
; replay: lockstep verify 14-signext-bool.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'
; run: f(1) == 1

target triple = "aarch64-unknown-linux-gnu"

define signext i1 @f(i1 %0) {
  ret i1 %0
}
