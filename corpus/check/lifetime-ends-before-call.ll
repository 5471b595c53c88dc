; The callee may use the alloca.
; expect: undecided

declare void @g(ptr)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
define i32 @src() {
  %a = alloca i32
  call void @llvm.lifetime.start.p0(i64 4, ptr %a)
  call void @g(ptr %a)
  call void @llvm.lifetime.end.p0(i64 4, ptr %a)
  ret i32 0
}

define i32 @tgt() {
  %a = alloca i32
  call void @llvm.lifetime.start.p0(i64 4, ptr %a)
  call void @llvm.lifetime.end.p0(i64 4, ptr %a)
  call void @g(ptr %a)
  ret i32 0
}
