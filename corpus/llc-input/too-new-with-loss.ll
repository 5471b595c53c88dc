; llc 14 cannot read `disjoint`, and printing loses a hint that may change its code.
; verify: --target aarch64 --llc llc-14
; exits: 3
; says: as Lockstep prints it, without `cold`
define i32 @f(i32 %x) cold {
  %low = and i32 %x, 15
  %r = or disjoint i32 %low, 16
  ret i32 %r
}
