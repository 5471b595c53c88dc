; The target returns, and says that it does not.
; expect: refuted

define void @src(ptr %p) {
  ret void
}

define void @tgt(ptr %p) noreturn {
  ret void
}
