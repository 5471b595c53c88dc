; The stack protector is gone.
; expect: undecided

declare void @g(ptr)

define void @src(ptr %p) sspreq {
  call void @g(ptr %p)
  ret void
}

define void @tgt(ptr %p) {
  call void @g(ptr %p)
  ret void
}
