; Every spelling of a constant, the flags, and the intrinsics that are read as something else.
@old = global float bitcast (i32 1078530011 to float)

define { half, float, double, fp128 } @constants(ptr %p) {
  store half 1.5, ptr %p
  store half 0xH7C01, ptr %p
  store float -0.0, ptr %p
  store float 0x7FF4000000000000, ptr %p
  store double 1.e-320, ptr %p
  store double zeroinitializer, ptr %p
  store fp128 0xL00000000000000013FFF000000000000, ptr %p
  ret { half, float, double, fp128 } zeroinitializer
}

define i1 @flags(float nofpclass(nan) %x, double %y, i1 %c) {
  %a = fadd fast float %x, 1.0
  %b = fneg nsz float %a
  %d = fpext contract nnan float %b to double
  %e = call ninf afn double @llvm.fmuladd.f64(double %d, double %y, double 2.0)
  %f = select nnan i1 %c, double %e, double %y
  %g = call i8 @llvm.fptosi.sat.i8.f64(double %f)
  %h = uitofp nneg i8 %g to half
  %i = call i1 @llvm.is.fpclass.f16(half %h, i32 519)
  %j = bitcast half %h to i16
  %k = fcmp nnan ule double %f, %y
  ret i1 %k
}

define void @library(half %h, <2 x float> %v, double %d, fp128 %q, i64 %n) {
  %a = call half @llvm.sin.f16(half %h)
  %b = call <2 x float> @llvm.powi.v2f32.i32(<2 x float> %v, i32 3)
  %c = call double @llvm.ldexp.f64.i64(double %d, i64 %n)
  %e = call { double, i32 } @llvm.frexp.f64.i32(double %d)
  %f = call { fp128, fp128 } @llvm.modf.f128(fp128 %q)
  %g = call { double, double } @llvm.sincos.f64(double %d)
  %i = call i64 @llvm.lround.i64.f64(double %d)
  %j = call i16 @llvm.convert.to.fp16.f64(double %d)
  %k = call float @llvm.convert.from.fp16.f32(i16 %j)
  %l = call double @llvm.canonicalize.f64(double %d)
  ret void
}

declare double @cos(double)

define float @same(float %x, <2 x i8> %v) {
  ret float %x
}
; run: same(0.1, 0x0201) == 0x3dcccccd
; run: same(-inf, 0) == nan
