; The copy writes through a pointer that is said to be only read.
; expect: undecided

define void @src(ptr %p) {
  call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 2, i1 false)
  ret void
}

define void @tgt(ptr %p) {
  call void @llvm.memset.p0.i32(ptr readonly %p, i8 0, i32 2, i1 false)
  ret void
}
