; Products commute, and a stored NaN may be any.
; expect: proved

define void @src(ptr %p, double %x, double %y) {
  %r = fmul nnan nsz double %x, %y
  store double %r, ptr %p
  ret void
}

define void @tgt(ptr %p, double %x, double %y) {
  %r = fmul double %y, %x
  store double %r, ptr %p
  ret void
}
