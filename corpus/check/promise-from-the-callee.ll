; The only call keeps the promise.
; expect: proved

declare void @g(ptr) nounwind nofree

define void @src(ptr %p) {
  call void @g(ptr %p)
  ret void
}

define void @tgt(ptr %p) nounwind nofree {
  call void @g(ptr %p)
  ret void
}
