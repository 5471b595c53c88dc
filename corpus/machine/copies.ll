; Arguments that the caller copies: inline and by `memcpy`, from any address, and beside others on the stack.
; run: pass_small(9) == 38
; run: pass_large(9) == 38

define i32 @spoil_small(i32 %first, ptr byval([27 x i8]) align 1 %copy, i32 %last) {
  %end = getelementptr i8, ptr %copy, i32 26
  %low = load i8, ptr %copy
  %high = load i8, ptr %end
  store i8 0, ptr %end
  %both = add i8 %low, %high
  %wide = zext i8 %both to i32
  %outer = add i32 %first, %last
  %sum = add i32 %wide, %outer
  ret i32 %sum
}

define i32 @pass_small(i8 %byte) {
  %room = alloca [28 x i8], align 8
  call void @llvm.memset.p0.i32(ptr %room, i8 3, i32 28, i1 false)
  %odd = getelementptr i8, ptr %room, i32 1
  %end = getelementptr i8, ptr %room, i32 27
  store i8 %byte, ptr %end
  %once = call i32 @spoil_small(i32 4, ptr byval([27 x i8]) align 1 %odd, i32 5)
  %twice = call i32 @spoil_small(i32 %once, ptr byval([27 x i8]) align 1 %odd, i32 5)
  ret i32 %twice
}

define i32 @spoil_large(i32 %first, ptr byval([40001 x i8]) align 1 %copy, i32 %last) {
  %end = getelementptr i8, ptr %copy, i32 40000
  %low = load i8, ptr %copy
  %high = load i8, ptr %end
  store i8 0, ptr %end
  %both = add i8 %low, %high
  %wide = zext i8 %both to i32
  %outer = add i32 %first, %last
  %sum = add i32 %wide, %outer
  ret i32 %sum
}

define i32 @pass_large(i8 %byte) {
  %room = alloca [40002 x i8], align 8
  call void @llvm.memset.p0.i32(ptr %room, i8 3, i32 40002, i1 false)
  %odd = getelementptr i8, ptr %room, i32 1
  %end = getelementptr i8, ptr %room, i32 40001
  store i8 %byte, ptr %end
  %once = call i32 @spoil_large(i32 4, ptr byval([40001 x i8]) align 1 %odd, i32 5)
  %twice = call i32 @spoil_large(i32 %once, ptr byval([40001 x i8]) align 1 %odd, i32 5)
  ret i32 %twice
}

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
