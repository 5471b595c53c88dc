; `tail` promises that the callee does not access an alloca of the caller.
; expect: undecided

define i32 @src() {
  %a = alloca i32
  call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 4, i1 false)
  %v = load i32, ptr %a
  ret i32 %v
}

define i32 @tgt() {
  %a = alloca i32
  tail call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 4, i1 false)
  %v = load i32, ptr %a
  ret i32 %v
}
