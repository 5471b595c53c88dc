; Code runs on the processor that was asked for. What the emulator lacks of that is a gap.
; llc: aarch64 -O2
; edit: larger: => larger: | .arch armv8.1-a | sqrdmlah s0, s1, s2 => wrong: exception
; llc: aarch64 -O2 -mcpu=neoverse-n1
; edit: larger: => larger: | sqrdmlah s0, s1, s2 => agreed
; edit: larger: => larger: | udf 0 => wrong: exception
; llc: aarch64 -O2 -mattr=+cssc
; expect: gap: the emulator lacks the instruction
; llc: mips -O2 -mcpu=mips32r2
; edit: larger: => larger: | .word 0x7800001e => wrong: exception
; llc: mips -O2 -mcpu=mips32r2 -mattr=+fp64
; llc: mipsel -O2 -mcpu=mips32r2 -mattr=+nan2008
; llc: mipsel -O2 -mcpu=mips32r2 -mattr=+dsp
; llc: mipsel -O2 -mcpu=mips32r6
; edit: mul.d => add.d => wrong: the result
; llc: mips -O0 -mcpu=mips32r6 -relocation-model=pic
; llc: mipsel -O2 -mcpu=mips32r5 -mattr=+msa,+fp64
; expect: gap: the emulator lacks the instruction
declare double @other(double, float)

define i32 @larger(i32 %a, i32 %b) {
  %r = call i32 @llvm.smax.i32(i32 %a, i32 %b)
  ret i32 %r
}

define double @scale(double %a, float %b) {
  %c = call double @other(double %a, float %b)
  %r = fmul double %a, %c
  ret double %r
}

define void @lanes(ptr %p) {
  %v = load <4 x i32>, ptr %p
  %r = mul <4 x i32> %v, %v
  store <4 x i32> %r, ptr %p
  ret void
}
