; The target promises what it does not keep.
; expect: undecided

define void @src(ptr %p) {
  store i8 1, ptr %p
  ret void
}

define void @tgt(ptr %p) memory(none) {
  store i8 1, ptr %p
  ret void
}
