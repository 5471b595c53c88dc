; Two zero bytes, either way.
; expect: proved

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

define void @src(ptr %p) {
  call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 2, i1 false)
  ret void
}

define void @tgt(ptr %p) {
  store i16 0, ptr %p, align 1
  ret void
}
