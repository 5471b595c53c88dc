; The second byte may be poison, or not there.
; expect: refuted

define i8 @src(ptr %p) {
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt(ptr %p) {
  %w = load i16, ptr %p, align 1
  %r = load i8, ptr %p
  ret i8 %r
}
