; An operation with no signalling NaN operand gives a quiet NaN.
; expect: refuted

define float @src() {
  %r = fdiv float 0.0, 0.0
  ret float %r
}

define float @tgt() {
  ret float 0x7FF4000000000000
}
