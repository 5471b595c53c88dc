; `fastcc` is the compiler's to choose. Only a caller with C's convention can show it wrong.
; llc: mips -O2
; llc: mipsel -O0 -relocation-model=pic
; llc: aarch64 -O2
; edit: sub w0, w0, w4 => sub w0, w4, w0 && mov w0, #9 => mov w9, w0 | mov w0, w4 | mov w4, #9 => gap: fastcc
; edit: sub w0, w0, w4 => sub w0, w4, w0 => wrong: the result
define internal fastcc i32 @private(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e) noinline {
  %r = sub i32 %a, %e
  ret i32 %r
}

define internal fastcc double @mixed(i32 %a, double %b, i64 %c, float %d) noinline {
  %n = trunc i64 %c to i32
  %e = fpext float %d to double
  %less = icmp slt i32 %a, %n
  %r = select i1 %less, double %b, double %e
  ret double %r
}

define i32 @public(i32 %b, i32 %c, i32 %d, i32 %unused, i32 %e) {
  %r = call fastcc i32 @private(i32 9, i32 poison, i32 poison, i32 poison, i32 %e)
  ret i32 %r
}
