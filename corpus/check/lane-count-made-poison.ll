; With no lane set, the target gives poison.
; expect: undecided

define i32 @src(<4 x i1> %x) {
  %r = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %x, i1 false)
  ret i32 %r
}

define i32 @tgt(<4 x i1> %x) {
  %r = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %x, i1 true)
  ret i32 %r
}
