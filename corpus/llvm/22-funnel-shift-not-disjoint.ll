; unsound-step on aarch64 in @f, pass legalizer: there is new poison
; replay: lockstep verify 22-funnel-shift-not-disjoint.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'

define i8 @f(i8 %x, i8 %n) {
  %r = call i8 @llvm.fshl.i8(i8 %x, i8 %x, i8 %n)
  ret i8 %r
}

declare i8 @llvm.fshl.i8(i8, i8, i8)
