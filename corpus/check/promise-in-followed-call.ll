; The callee reads what the call says it does not.
; expect: undecided

define i8 @get(ptr %p) {
  %v = load i8, ptr %p
  ret i8 %v
}

define i8 @src(ptr %p) {
  %r = call i8 @get(ptr %p)
  ret i8 %r
}

define i8 @tgt(ptr %p) {
  %r = call i8 @get(ptr %p) memory(argmem: write)
  ret i8 %r
}
