; Arithmetic that fusing, or a promise about NaNs or zeros, would change.
; kinds: ir mir
define double @f(float noundef %a, double noundef %b) {
  %wide = fpext float %a to double
  %product = fmul double %wide, %b
  %sum = fadd double %product, 0.0
  %same = fsub double %b, %b
  %odd = fcmp uno double %same, 0.0
  %third = fdiv double %sum, 3.0
  %r = select i1 %odd, double 2.5, double %third
  ret double %r
}
