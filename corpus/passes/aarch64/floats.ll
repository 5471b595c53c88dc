; Float compares feed their users through the flags, and negations and constants fold.

; compile: --target aarch64 --emit asm --function branch
; check: fcmp d0, d1
; check-not: cset
; check: str d0, [x0, #24]
define void @branch(double %a, double %b, ptr %p) {
  %c = fcmp ogt double %a, %b
  br i1 %c, label %yes, label %no
yes:
  %at = getelementptr double, ptr %p, i32 3
  store double %a, ptr %at
  br label %no
no:
  ret void
}

; compile: --target aarch64 --emit asm --function choose
; check: fcsel s0, s2, s3, mi
define float @choose(float %a, float %b, float %x, float %y) {
  %c = fcmp olt float %a, %b
  %r = select i1 %c, float %x, float %y
  ret float %r
}

; compile: --target aarch64 --emit asm --function pooled
; check: :lo12:.Lpool.3fb999999999999a
; check: .rodata.cst8
define double @pooled(double %a) {
  %r = fmul double %a, 0.1
  ret double %r
}

; compile: --target aarch64 --emit asm --function fused
; check: #0.5
; check-not: fneg
; check: fnmadd
define double @fused(double %a, double %b) {
  %x = fneg double %a
  %y = fneg double %b
  %r = call double @llvm.fma.f64(double %x, double 0.5, double %y)
  ret double %r
}

declare double @llvm.fma.f64(double, double, double)
