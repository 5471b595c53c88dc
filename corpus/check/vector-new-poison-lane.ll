; A shuffle may not lose a lane.
; expect: refuted

define <2 x i8> @src(<2 x i8> %v) {
  ret <2 x i8> %v
}

define <2 x i8> @tgt(<2 x i8> %v) {
  %r = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 0, i32 poison>
  ret <2 x i8> %r
}
