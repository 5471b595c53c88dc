; unsound-step on mips in @f, pass combine, rule halve: a value differs
; replay: lockstep verify findings/unsound-step-b428c0158f.ll --target mips -O2 --disable-rule 'lower-fabs,lower-fmuladd-fused,lower-urem,lower-smulh,lower-smax,lower-umin,lower-umax,lower-scmp,lower-ucmp,lower-one-bit-fshl,lower-rotl-by-constant,lower-rotl,lower-fshr-by-nothing,lower-fshl-power-of-two,lower-fshr,lower-ctlz-nonzero,lower-cttz-nonzero,lower-cttz-by-reversal,lower-cttz,lower-ctpop,lower-bitreverse,lower-uaddsat,lower-usubsat,lower-ushlsat,lower-uaddo,lower-usube,lower-umulo,lower-smulo' --rules wrong.rules --seed 41509

target triple = "mips-unknown-linux-gnu"

@g0 = dso_local thread_local global [5 x i8] c"\90@U\9D\FE", align 16
@g1 = constant [40 x i8] c"\B4\BD\D5\ADm\1A\C8\8A\AAOc\0Cp\CDj\C4\96\16XYkR\99\AD\BA\DF\D7Aw\9B\F2[\B5\CC\99\A5D\DCim", align 1
@g2 = global [72 x i8] zeroinitializer, align 8

define <2 x i32> @f(<2 x i32> %0, <2 x i32> %1, float %2, ptr align 1 dereferenceable(16) %3, i32 %4, float %5, i32 %6) {
  %8 = bitcast ptr @g0 to ptr
  %9 = alloca [40 x i8], align 16
  call void @llvm.memcpy.p0.p0.i32(ptr align 16 %9, ptr @g1, i32 40, i1 false)
  %10 = bitcast <2 x i32> %0 to i64
  %11 = bitcast <2 x i32> %1 to i64
  %12 = call { i64, i1 } @llvm.sadd.with.overflow.i64(i64 %10, i64 %11)
  %13 = extractvalue { i64, i1 } %12, 0
  %14 = extractvalue { i64, i1 } %12, 1
  %15 = add nsw i64 %10, %11
  %16 = select i1 %14, i64 144115188075855873, i64 %15
  %17 = bitcast float %2 to i32
  %18 = sdiv i32 %17, 2
  %19 = load <2 x i32>, ptr %3, align 1
  %20 = shufflevector <2 x i32> %19, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  %21 = bitcast <2 x i32> %20 to i64
  %22 = and i32 %18, 3
  %23 = getelementptr inbounds nusw nuw [4 x i8], ptr %3, i32 %22
  %24 = bitcast <2 x i32> %0 to i64
  %25 = icmp uge i64 %24, 0
  %26 = select i1 %25, ptr %23, ptr %8
  %27 = load <2 x i32>, ptr %9, align 16
  %28 = sdiv i32 %4, 2
  %29 = bitcast float %5 to i32
  %30 = zext i32 %29 to i128
  %31 = zext i32 %6 to i128
  %32 = sub i128 %30, %31
  %33 = ashr i128 %32, 44
  %34 = srem <2 x i32> %27, <i32 21634261, i32 1>
  %35 = bitcast <2 x i32> %34 to i64
  call void @llvm.memcpy.p0.p0.i32(ptr align 8 @g2, ptr align 16 %9, i32 40, i1 false)
  store i128 %30, ptr getelementptr (i8, ptr @g2, i32 40), align 8
  store i128 %33, ptr getelementptr (i8, ptr @g2, i32 56), align 1
  %36 = zext i32 %28 to i64
  %37 = xor i64 %35, %36
  %38 = add i64 %37, %21
  %39 = bitcast i64 %38 to <2 x i32>
  ret <2 x i32> %39
}

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare { i64, i1 } @llvm.sadd.with.overflow.i64(i64, i64)
