; unsound-step on aarch64 in @f, pass legalizer: there is new poison
; replay: lockstep verify 22-widen-keeps-disjoint.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'

define i8 @f(i8 %x) {
  %r = or disjoint i8 %x, -8
  ret i8 %r
}
