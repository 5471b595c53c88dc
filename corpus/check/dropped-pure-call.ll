; The attribute would allow it, and is not modelled.
; expect: undecided

declare void @g(ptr) memory(none) willreturn nounwind

define void @src() {
  call void @g(ptr null)
  ret void
}

define void @tgt() {
  ret void
}
