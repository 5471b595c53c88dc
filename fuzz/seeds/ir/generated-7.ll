target triple = "aarch64-unknown-linux-gnu"

@g0 = internal global [2 x { i3, i5 }] [{ i3, i5 } { i3 -1, i5 -1 }, { i3, i5 } zeroinitializer]
@g1 = dso_local global [2 x <{ i2, i3, i64 }>] [<{ i2, i3, i64 }> zeroinitializer, <{ i2, i3, i64 }> zeroinitializer]
@g2 = global [2 x { i8, i3 }] [{ i8, i3 } { i8 2, i3 -1 }, { i8, i3 } { i8 9, i3 3 }]
@g3 = dso_local global [2 x i8] zeroinitializer, align 8

define i8 @f(i32 noundef %0, i64 %1, i3 zeroext %2, i8 signext %3, i2 %4, i3 %5) {
  %7 = and i32 %0, 1
  %8 = getelementptr [2 x { i3, i5 }], ptr @g0, i32 0, i32 %7, i32 0
  %9 = and i64 %1, 1
  %10 = getelementptr [2 x { i3, i5 }], ptr @g0, i32 0, i64 %9, i32 0
  store i3 %2, ptr %8
  %11 = load i3, ptr %10
  %12 = call i8 @llvm.cttz.i8(i8 %3, i1 true)
  %13 = and i3 %11, %2
  %14 = icmp ule i3 %13, %2
  call void @llvm.assume(i1 %14)
  %15 = and i64 %1, 1
  %16 = getelementptr inbounds nusw [2 x <{ i2, i3, i64 }>], ptr @g1, i32 0, i64 %15, i32 0
  %17 = getelementptr inbounds nusw nuw [2 x <{ i2, i3, i64 }>], ptr @g1, i32 0, i64 1, i32 0
  store i2 %4, ptr %16, align 1
  %18 = load i2, ptr %17, align 1
  %19 = and i64 %1, 1
  %20 = getelementptr inbounds nusw nuw [2 x { i8, i3 }], ptr @g2, i32 0, i64 %19, i32 0
  %21 = getelementptr [2 x { i8, i3 }], ptr @g2, i32 0, i64 1, i32 0
  store i8 %3, ptr %20
  %22 = load i8, ptr %21
  %23 = mul i3 %5, %2
  %24 = zext i3 %23 to i8
  %25 = sub i8 %24, %22
  %26 = zext i2 %18 to i8
  %27 = xor i8 %25, %26
  store i8 %12, ptr @g3, align 1
  store i8 %12, ptr getelementptr (i8, ptr @g3, i32 1), align 1
  ret i8 %27
}

declare i8 @llvm.cttz.i8(i8, i1)
declare void @llvm.assume(i1)
