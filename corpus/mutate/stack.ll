; A local variable that a callee writes.
; kinds: ir mir
define i32 @f(i32 noundef %a) {
  %slot = alloca i32, align 4
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 %a, ptr %slot, align 4
  call void @update(ptr %slot)
  %new = load i32, ptr %slot, align 4
  call void @llvm.lifetime.end.p0(ptr %slot)
  %r = sub i32 %new, %a
  ret i32 %r
}

declare void @update(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
