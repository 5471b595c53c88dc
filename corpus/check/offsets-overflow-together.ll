; Each addition to the address is fine, and the sum of the offsets is not.
; expect: refuted

define ptr @src(ptr noundef %p, i64 noundef %a, i64 noundef %b) {
  %q = getelementptr nusw i16, ptr %p, i64 %a
  %r = getelementptr nusw i8, ptr %q, i64 %b
  ret ptr %r
}

define ptr @tgt(ptr noundef %p, i64 noundef %a, i64 noundef %b) {
  %r = getelementptr nusw [2 x i8], ptr %p, i64 %a, i64 %b
  ret ptr %r
}
