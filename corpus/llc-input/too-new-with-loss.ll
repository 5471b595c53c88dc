; llc 14 cannot read `disjoint`, and printing loses a hint that changes its code.
; verify: --target aarch64 --llc llc-14
; exits: 3
; says: as Lockstep prints it, without `minsize`
define i32 @f(i32 %x) minsize {
  %low = and i32 %x, 15
  %r = or disjoint i32 %low, 16
  ret i32 %r
}
