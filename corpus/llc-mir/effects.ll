; Atomic accesses and a fence, between a dynamic alloca and its end.
declare void @g(ptr, i32)

define i32 @f(ptr %p, i64 %n) {
  %mark = call ptr @llvm.stacksave.p0()
  %room = alloca i8, i64 %n, align 64
  %seen = load atomic i32, ptr %p acquire, align 4
  fence seq_cst
  call void @g(ptr %room, i32 %seen)
  store atomic i32 %seen, ptr %p release, align 4
  call void @llvm.stackrestore.p0(ptr %mark)
  ret i32 %seen
}
