; The target makes the promises of the source.
; expect: proved

declare void @g(ptr)

define void @src(ptr %p) nounwind nosync willreturn memory(argmem: readwrite) {
  call void @g(ptr %p)
  ret void
}

define void @tgt(ptr %p) nounwind willreturn memory(readwrite) {
  call void @g(ptr %p)
  ret void
}
