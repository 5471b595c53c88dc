; cos(0) is 1.
; expect: undecided

define double @src() {
  %r = call double @llvm.cos.f64(double 0.0)
  ret double %r
}

define double @tgt() {
  ret double 1.0
}
