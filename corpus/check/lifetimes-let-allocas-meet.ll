; Allocas that are not alive together may have one address.
; expect: undecided

declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)

define i1 @src() {
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %a
  store i32 2, ptr %b
  %c = icmp eq ptr %a, %b
  ret i1 %c
}

define i1 @tgt() {
  %a = alloca i32
  %b = alloca i32
  call void @llvm.lifetime.start.p0(i64 4, ptr %a)
  store i32 1, ptr %a
  call void @llvm.lifetime.end.p0(i64 4, ptr %a)
  call void @llvm.lifetime.start.p0(i64 4, ptr %b)
  store i32 2, ptr %b
  call void @llvm.lifetime.end.p0(i64 4, ptr %b)
  %c = icmp eq ptr %a, %b
  ret i1 %c
}
