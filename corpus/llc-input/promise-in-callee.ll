; The promise is in a group, and in a function that the checked one only calls.
; verify: --target aarch64 --llc llc-22 --function outer
; exits: 3
; says: no-nans-fp-math
; run: outer(nan, 1.0)
define i1 @inner(double %x, double %y) #0 {
  %r = fcmp uno double %x, %y
  %s = fcmp ueq double %x, %y
  %t = or i1 %r, %s
  %u = fcmp ord double %x, %x
  %v = xor i1 %u, %s
  ret i1 %v
}

define i1 @outer(double %x, double %y) {
  %r = call i1 @inner(double %x, double %y)
  ret i1 %r
}

attributes #0 = { "no-nans-fp-math"="true" }
