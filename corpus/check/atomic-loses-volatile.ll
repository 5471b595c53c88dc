; The target may drop the load, and the source may not.
; expect: undecided

define i32 @src(ptr %p) {
  %r = load atomic volatile i32, ptr %p monotonic, align 4
  ret i32 %r
}

define i32 @tgt(ptr %p) {
  %r = load atomic i32, ptr %p monotonic, align 4
  ret i32 %r
}
