; A difference that the real function may explain is a gap. Any other is still a fault.
; llc: aarch64 -O2
; edit: | bl sin => | fmov d0, xzr => gap: the real `sin`
; edit: | bl sin => | bl sinh => gap: `sinh`
; edit: bl strlen => mov x0, 3 => gap: the real `strlen`
; edit: add x0, x0, #7 => add x0, x0, #8 => wrong: the result
; edit: bl pure => nop => wrong: the result
; llc: mipsel -O2
declare i64 @strlen(ptr)
declare ptr @mempcpy(ptr, ptr, i64)
declare i32 @pure(i32) memory(none) nounwind willreturn

define double @sine(double %x) {
  %s = call double @llvm.sin.f64(double %x)
  %r = fneg double %s
  ret double %r
}

define double @unused(double %x) {
  %dead = call double @llvm.cos.f64(double %x)
  ret double %x
}

define i64 @length(ptr %p) {
  %n = call i64 @strlen(ptr %p)
  %r = add i64 %n, 7
  ret i64 %r
}

define ptr @append(ptr noalias %to, ptr noalias %from) {
  %end = call ptr @mempcpy(ptr %to, ptr %from, i64 4)
  ret ptr %end
}

define i32 @twice(i32 %x) {
  %a = call i32 @pure(i32 %x)
  %b = call i32 @pure(i32 %x)
  %r = mul i32 %a, %b
  ret i32 %r
}
