; Operations lane by lane, and the intrinsics that are read as plainer instructions.
@g = global [4 x { i8, i32 }] zeroinitializer

define i32 @lanes(<3 x i32> %x, <3 x float> %y, ptr %p, i1 %c) {
  %a = add nsw <3 x i32> %x, splat (i32 7)
  %b = fcmp olt <3 x float> %y, <float 1.0, float poison, float undef>
  %d = select <3 x i1> %b, <3 x i32> %a, <3 x i32> zeroinitializer
  %e = select i1 %c, <3 x i32> %d, <3 x i32> %x
  %f = call { <3 x i32>, <3 x i1> } @llvm.uadd.with.overflow.v3i32(<3 x i32> %e, <3 x i32> %x)
  %g = getelementptr { i8, i32 }, ptr @g, <3 x i32> %e, <3 x i32> splat (i32 1)
  %h = shufflevector <3 x i32> %e, <3 x i32> poison, <2 x i32> <i32 5, i32 undef>
  %i = bitcast <2 x i32> %h to <8 x i8>
  %j = insertelement <8 x i8> %i, i8 1, i1 %c
  %k = bitcast ptr %p to <1 x ptr>
  %l = call reassoc float @llvm.vector.reduce.fadd.v3f32(float -0.0, <3 x float> %y)
  %m = call i32 @llvm.vector.reduce.umax.v3i32(<3 x i32> %e)
  ret i32 %m
}

define void @composite(<2 x i8> %x, <4 x i8> %y, <2 x i1> %m, ptr %p, <2 x ptr> %q, i8 %n) {
  %a = call <4 x i8> @llvm.vector.reverse.v4i8(<4 x i8> %y)
  %b = call <4 x i8> @llvm.vector.splice.v4i8(<4 x i8> %y, <4 x i8> %a, i32 -1)
  %c = call <2 x i8> @llvm.vector.extract.v2i8.v4i8(<4 x i8> %y, i64 2)
  %d = call <4 x i8> @llvm.vector.insert.v4i8.v2i8(<4 x i8> %y, <2 x i8> %x, i64 2)
  %e = call <4 x i8> @llvm.vector.interleave2.v4i8(<2 x i8> %x, <2 x i8> %c)
  %f = call { <2 x i8>, <2 x i8> } @llvm.vector.deinterleave2.v4i8(<4 x i8> %y)
  %g = call <2 x i8> @llvm.stepvector.v2i8()
  %h = call <2 x i1> @llvm.get.active.lane.mask.v2i1.i8(i8 %n, i8 9)
  %i = call i32 @llvm.experimental.cttz.elts.i32.v2i1(<2 x i1> %m, i1 true)
  %j = call i8 @llvm.experimental.vector.extract.last.active.v2i8(<2 x i8> %x, <2 x i1> %m, i8 %n)
  %k = call <2 x i8> @llvm.vector.partial.reduce.add.v2i8.v4i8(<2 x i8> %x, <4 x i8> %y)
  %l = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr align 1 %p, <2 x i1> %m, <2 x i8> %x)
  call void @llvm.masked.scatter.v2i8.v2p0(<2 x i8> %x, <2 x ptr> %q, i32 1, <2 x i1> %m)
  ret void
}
