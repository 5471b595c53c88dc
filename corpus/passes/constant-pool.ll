; A constant that a combine makes after legalization is legalized in turn.

; The two lanes are constants only once the vector is split.
; compile: --target mipsel --trace --stop-after combine-late
; check: combine-late: fold-constants
; check: combine-late: pool-constant
; compile: --target mipsel --stop-after combine-late
; check: G_POOL_LOAD
; check-not: G_FMUL
; run: scale(0x3ff0000000000000) == 0x3ff07ae147ae147b
define double @scale(double %x) {
  %products = fmul <2 x double> <double 0.1, double 2.0>, <double 0.3, double 5.0>
  %first = extractelement <2 x double> %products, i32 0
  %sum = fadd double %x, %first
  ret double %sum
}
