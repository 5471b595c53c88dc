; What a target has no instruction for becomes a routine, or integer code.

; compile: --target mipsel --function whole --stop-after legalize
; check: @__fixdfdi
; compile: --target aarch64 --function whole --stop-after legalize
; check: G_FPTOUI
; run: whole(0x41efffffffe00000) == 0xffffffff
define i32 @whole(double %x) {
  %r = fptoui double %x to i32
  ret i32 %r
}

; compile: --target mipsel --function clamped --stop-after legalize
; check-not: CALL
; run: clamped(0x7fc00000) == 0
; run: clamped(0xc3480000) == -128
; run: clamped(0x42f70000) == 123
define i8 @clamped(float %x) {
  %r = call i8 @llvm.fptosi.sat(float %x)
  ret i8 %r
}

; compile: --target aarch64 --function fused --stop-after legalize
; check: G_FMA
; compile: --target mips --function fused --stop-after legalize
; check: G_FMUL
; check: G_FADD
; run: fused(0x40000000, 0x40400000, 0x3f800000) == 0x40e00000
define float @fused(float %a, float %b, float %c) {
  %r = call float @llvm.fmuladd(float %a, float %b, float %c)
  ret float %r
}

; The sign changes even on a NaN, which MIPS's own negation does not promise.
; compile: --target mips --function negated --stop-after legalize
; check: G_XOR
; run: negated(0x7fa00001) == 0xffa00001
define i32 @negated(i32 %bits) {
  %x = bitcast i32 %bits to float
  %n = fneg float %x
  %r = bitcast float %n to i32
  ret i32 %r
}

; Ties go to even, and the largest half rounds up to infinity.
; run: shorten(0x3f801000) == 0x3c00
; run: shorten(0x3f803000) == 0x3c02
; run: shorten(0x477ff000) == 0x7c00
; run: shorten(0x33000001) == 1
define half @shorten(float %x) {
  %r = fptrunc float %x to half
  ret half %r
}
