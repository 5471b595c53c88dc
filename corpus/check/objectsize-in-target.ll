; The answer may be 4.
; expect: undecided

define i64 @src() {
  ret i64 -1
}

define i64 @tgt() {
  %a = alloca i32
  %r = call i64 @llvm.objectsize.i64.p0(ptr %a, i1 false, i1 false, i1 false)
  ret i64 %r
}
