; Memory intrinsics on bytes that may overlap.
; kinds: ir mir:aarch64
define void @f(ptr noundef %p, ptr noundef %q, i8 noundef %a) {
  call void @llvm.memmove.p0.p0.i32(ptr %p, ptr %q, i32 12, i1 false)
  %rest = getelementptr i8, ptr %p, i32 16
  call void @llvm.memset.p0.i32(ptr %rest, i8 %a, i32 4, i1 false)
  ret void
}

declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
