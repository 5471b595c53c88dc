; The memory may be read-only.
; expect: refuted

define i8 @src(ptr %p) {
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt(ptr %p) {
  %r = load i8, ptr %p
  store i8 %r, ptr %p
  ret i8 %r
}
