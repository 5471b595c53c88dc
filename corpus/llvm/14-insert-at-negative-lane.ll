; crash on aarch64 in @f, pass aarch64-prelegalizer-combiner, rule 4: it ended with signal: 11 (SIGSEGV)
; replay: lockstep verify 14-insert-at-negative-lane.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'

target triple = "aarch64-unknown-linux-gnu"

define <2 x i32> @f(i32 %0, <2 x i32> %1) {
  %3 = insertelement <2 x i32> %1, i32 %0, i32 -2147483648
  ret <2 x i32> %3
}
