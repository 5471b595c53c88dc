target triple = "mipsel-unknown-linux-gnu"

@g0 = internal global [16 x i8] zeroinitializer, align 8

define i8 @f(i1 %0, i8 zeroext %1, i8 signext %2, i8 signext %3, ptr align 8 dereferenceable(18) %4, i8 %5, i32 noundef %6, i32 %7) {
  br i1 %0, label %14, label %9

9:
  %10 = and i8 %2, %3
  %11 = and i8 %2, %3
  %12 = sub i8 %11, %10
  %13 = add i8 %1, %12
  br label %14

14:
  %15 = phi i8 [ %1, %8 ], [ %13, %9 ]
  %16 = and i8 %15, 3
  %17 = sext i8 %16 to i64
  %18 = getelementptr [3 x i8], ptr %4, i64 %17
  %19 = load i16, ptr %18, align 1
  %20 = zext i16 %19 to i32
  %21 = lshr i8 %5, 3
  %22 = trunc i8 %21 to i2
  %23 = icmp sle i32 %20, %6
  %24 = icmp eq i32 %6, %7
  %25 = or i1 %23, %24
  br i1 %25, label %26, label %29

26:
  %27 = inttoptr i8 %15 to ptr
  %28 = ptrtoint ptr %27 to i64
  store i64 %28, ptr @g0, align 8
  br label %34

29:
  %30 = lshr i32 %7, %6
  %31 = and i32 %6, 31
  %32 = lshr exact i32 %7, %31
  store i32 %32, ptr getelementptr (i8, ptr @g0, i32 8), align 4
  store i32 %30, ptr getelementptr (i8, ptr @g0, i32 12), align 1
  %33 = add i8 %2, -1
  br label %34

34:
  %35 = phi i8 [ 3, %26 ], [ %33, %29 ]
  %36 = sext i2 %22 to i8
  %37 = add i8 %35, %36
  ret i8 %37
}
