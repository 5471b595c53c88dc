; A lane that is off is poison, so it may hold anything.
; expect: proved

define <2 x i8> @src(<2 x i8> noundef %x, <2 x i8> noundef %y) {
  %r = call <2 x i8> @llvm.masked.udiv.v2i8(<2 x i8> %x, <2 x i8> %y, <2 x i1> <i1 1, i1 0>)
  ret <2 x i8> %r
}

define <2 x i8> @tgt(<2 x i8> noundef %x, <2 x i8> noundef %y) {
  %s = insertelement <2 x i8> %y, i8 3, i32 1
  %r = udiv <2 x i8> %x, %s
  ret <2 x i8> %r
}
