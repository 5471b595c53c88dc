; The answer may be either.
; expect: undecided

define i1 @src() {
  ret i1 false
}

define i1 @tgt() {
  %r = call i1 @llvm.is.constant.i32(i32 1)
  ret i1 %r
}
