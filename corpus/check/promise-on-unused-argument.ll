; A %p that is not null and not dereferenceable is undefined behaviour only in tgt.
; expect: undecided

define void @src(ptr %p) {
  ret void
}

define void @tgt(ptr %p) {
  call void @llvm.prefetch.p0(ptr dereferenceable_or_null(8) %p, i32 0, i32 0, i32 1)
  ret void
}
