; Zero times a negative number is minus zero.
; expect: refuted

define float @src(float %x) {
  %r = fmul nnan float %x, 0.0
  ret float %r
}

define float @tgt(float %x) {
  ret float 0.0
}
