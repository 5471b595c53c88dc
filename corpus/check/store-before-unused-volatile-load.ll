; A volatile load sees an earlier store, though nothing uses its result.
; expect: refuted

define void @src(ptr noundef %p, ptr noundef %q) {
  store i8 1, ptr %p
  %v = load volatile i8, ptr %p
  store i8 2, ptr %p
  ret void
}

define void @tgt(ptr noundef %p, ptr noundef %q) {
  %v = load volatile i8, ptr %p
  store i8 2, ptr %p
  ret void
}
