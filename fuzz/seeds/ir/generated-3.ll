target triple = "aarch64-unknown-linux-gnu"

@g0 = dso_local global [2 x { i32, i14 }] [{ i32, i14 } { i32 8388607, i14 -4095 }, { i32, i14 } { i32 8388607, i14 -1 }]
@g1 = dso_local global [4 x i8] zeroinitializer, align 8

define i32 @f(i32 zeroext %0, i32 zeroext %1, i16 zeroext %2) {
  %4 = sext i32 %0 to i64
  %5 = insertvalue { i32, i32, i32 } poison, i32 %1, 0
  %6 = insertvalue { i32, i32, i32 } %5, i32 %1, 1
  %7 = insertvalue { i32, i32, i32 } %6, i32 %0, 2
  %8 = freeze { i32, i32, i32 } %7
  %9 = extractvalue { i32, i32, i32 } %8, 0
  %10 = extractvalue { i32, i32, i32 } %8, 1
  %11 = extractvalue { i32, i32, i32 } %8, 2
  %12 = call i32 @llvm.cttz.i32(i32 %9, i1 true)
  %13 = icmp eq i32 %9, 0
  %14 = freeze i32 %12
  %15 = icmp uge i32 %14, -1
  %16 = select i1 %13, i1 true, i1 %15
  %17 = and i16 %2, 1
  %18 = zext i16 %17 to i64
  %19 = getelementptr [2 x { i32, i14 }], ptr @g0, i32 0, i64 %18, i32 1
  %20 = getelementptr [2 x { i32, i14 }], ptr @g0, i32 0, i64 1, i32 1
  store i14 -1, ptr %19
  %21 = load i14, ptr %20
  %22 = trunc i64 %4 to i1
  %23 = zext nneg i1 %22 to i32
  store i32 %23, ptr @g1, align 4
  %24 = zext i14 %21 to i32
  %25 = sext i1 %16 to i32
  %26 = add i32 %24, %25
  %27 = add i32 %26, %11
  %28 = add i32 %27, %10
  ret i32 %28
}

declare i32 @llvm.cttz.i32(i32, i1)
