; A conversion may pass a NaN on as it is.
; expect: proved

define float @src(float noundef %x) {
  %a = fpext float %x to double
  %r = fptrunc double %a to float
  ret float %r
}

define float @tgt(float noundef %x) {
  %r = bitcast float %x to float
  ret float %r
}
