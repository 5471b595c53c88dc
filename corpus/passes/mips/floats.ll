; Float compares feed their users through the condition bit.

; compile: --target mipsel --emit asm --function branch
; check: c.ule.d $f12, $f14
; check-not: mov
; check: bc1
; check: sdc1 $f12, 24(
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

; compile: --target mipsel --emit asm --function choose
; check: c.olt.s $f12, $f14
; check: movt.s
define float @choose(float %a, float %b, float %x, float %y) {
  %c = fcmp olt float %a, %b
  %r = select i1 %c, float %x, float %y
  ret float %r
}

; compile: --target mipsel --emit asm --function pooled
; check: %lo(.Lpool.3fb999999999999a)
; check: .rodata.cst8
define double @pooled(double %a) {
  %r = fmul double %a, 0.1
  ret double %r
}
