; A fused multiply and add rounds once.
; verify: --target aarch64 --llc llc-22
; exits: 3
; says: contract
; run: f(0.1, 10.0, -1.0)
define double @f(double %a, double %b, double %c) {
  %p = fmul contract double %a, %b
  %r = fadd contract double %p, %c
  ret double %r
}
