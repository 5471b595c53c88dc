; What is not modelled in a callee bears on its caller.
; verify: --target aarch64 --llc llc-22 --function outer
; exits: 3
; says: denormal-fp-math
; says: 0 only tested, 1 not checked
define float @inner(float %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %r = fmul float %x, 0.5
  ret float %r
}

define float @outer(float %x) {
  %r = call float @inner(float %x)
  ret float %r
}
