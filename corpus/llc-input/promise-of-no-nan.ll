; llc may fold the compare, since the argument is promised to be no NaN.
; verify: --target aarch64 --llc llc-22
; exits: 3
; says: nofpclass
; run: is_nan(nan)
define i1 @is_nan(double nofpclass(nan) %x) {
  %r = fcmp uno double %x, %x
  ret i1 %r
}
