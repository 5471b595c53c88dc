; Another thread may use the variable while it is saved and restored.
; expect: undecided

@v = global i8 0

define void @src() {
  ret void
}

define void @tgt() {
  %saved = alloca i8
  call void @llvm.memcpy.p0.p0.i32(ptr %saved, ptr @v, i32 1, i1 false)
  call void @llvm.memcpy.p0.p0.i32(ptr @v, ptr %saved, i32 1, i1 false)
  ret void
}
