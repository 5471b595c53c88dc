; The library function may set errno.
; expect: undecided

declare double @exp(double)

define double @src(double %x) {
  %r = call double @llvm.exp.f64(double %x)
  ret double %r
}

define double @tgt(double %x) {
  %r = call double @exp(double %x)
  ret double %r
}
