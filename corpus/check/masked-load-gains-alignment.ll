; The alignment is a new promise.
; expect: undecided

define <2 x i32> @src(ptr %p, <2 x i1> %m) {
  %r = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, i32 1, <2 x i1> %m, <2 x i32> zeroinitializer)
  ret <2 x i32> %r
}

define <2 x i32> @tgt(ptr %p, <2 x i1> %m) {
  %r = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, i32 64, <2 x i1> %m, <2 x i32> zeroinitializer)
  ret <2 x i32> %r
}
