; A volatile load of ordinary memory sees an earlier store.
; expect: refuted

define i32 @src(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = load volatile i32, ptr %p
  ret i32 %r
}

define i32 @tgt(ptr %p, i32 %x) {
  %r = load volatile i32, ptr %p
  store i32 %x, ptr %p
  ret i32 %r
}
