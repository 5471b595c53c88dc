; A copy of unknown length may write the byte.
; expect: refuted
define i8 @src(ptr %p, ptr %q, i32 noundef %n) {
  call void @llvm.memmove.p0.p0.i32(ptr %p, ptr %q, i32 %n, i1 false)
  %v = load i8, ptr %p
  ret i8 %v
}
define i8 @tgt(ptr %p, ptr %q, i32 noundef %n) {
  %v = load i8, ptr %p
  call void @llvm.memmove.p0.p0.i32(ptr %p, ptr %q, i32 %n, i1 false)
  ret i8 %v
}
