; A pointer in memory keeps its provenance.
; expect: proved

define i8 @src(ptr %p) {
  %q = load ptr, ptr %p
  %s = load ptr, ptr %p
  %r = load i8, ptr %s
  ret i8 %r
}

define i8 @tgt(ptr %p) {
  %q = load ptr, ptr %p
  %r = load i8, ptr %q
  ret i8 %r
}
