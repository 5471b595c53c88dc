; The pointer is stored.
; expect: undecided

@v = global ptr null

define void @src(ptr %p) {
  store ptr %p, ptr @v
  ret void
}

define void @tgt(ptr captures(none) %p) {
  store ptr %p, ptr @v
  ret void
}
