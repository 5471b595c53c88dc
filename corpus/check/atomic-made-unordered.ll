; Both are compiled alike, but do not mean the same.
; expect: undecided

define i32 @src(ptr %p) {
  %r = load atomic i32, ptr %p monotonic, align 4
  ret i32 %r
}

define i32 @tgt(ptr %p) {
  %r = load atomic i32, ptr %p unordered, align 4
  ret i32 %r
}
