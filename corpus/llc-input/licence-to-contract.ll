; The same, by an option.
; verify: --target aarch64 --llc 'llc-22 -fp-contract fast'
; exits: 3
; says: -fp-contract
; run: f(0.1, 10.0, -1.0)
define double @f(double %a, double %b, double %c) {
  %p = fmul double %a, %b
  %r = fadd double %p, %c
  ret double %r
}
