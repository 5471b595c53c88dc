; Another ABI for floats leaves the other functions to be checked.
; verify: --target mips --llc 'llc-22 -mattr=+mips32r2 -mattr +soft-float'
; exits: 3
; says: in @twice: llc's option -mattr=+soft-float is not modelled
; says: 1 function proved to the bytes, 0 only tested, 1 not checked
define float @twice(float %x) {
  %r = fadd float %x, %x
  ret float %r
}

define i32 @next(i32 %x) {
  %r = add i32 %x, 1
  ret i32 %r
}
