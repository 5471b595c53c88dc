; The source keeps its promise, and the target does not.
; expect: undecided

@v = global i8 0

define i8 @src() memory(none) {
  ret i8 0
}

define i8 @tgt() memory(none) {
  %v = load i8, ptr @v
  ret i8 0
}
