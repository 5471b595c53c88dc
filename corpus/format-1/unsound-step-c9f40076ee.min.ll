; unsound-step on aarch64 in @f, pass legalizer: there is new poison
; replay: lockstep verify unsound-step-c9f40076ee.min.ll --target aarch64 -O2 --llc 'llc-22 -global-isel' --seed 0

target triple = "aarch64-unknown-linux-gnu"

define i8 @f(i8 %0, i8 %1) {
  %d = sub nuw i8 %0, %1
  ret i8 %d
}
