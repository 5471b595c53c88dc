; Input memory is drawn near what it is compared with, which here is a vector.

define i3 @f(ptr %p) {
  %v = load <3 x float>, ptr %p, align 4
  %above = fcmp ogt <3 x float> %v, <float 1.0, float -0.0, float 2.0>
  %r = bitcast <3 x i1> %above to i3
  ret i3 %r
}
