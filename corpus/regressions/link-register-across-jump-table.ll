; A jump table on MIPS finds its own address with `bal`, which overwrites $ra.
; run: f(0xa48b1bfdb5d9a9ad0db6be2127b7eda8, 3, 0x80001, 0x7fffffff, 0x80000000) == 16

target triple = "mips-unknown-linux-gnu"

@g0 = internal global [24 x i8] zeroinitializer, align 8

define i128 @f(i128 %0, i128 %1, i32 noundef %2, i32 signext %3, i32 %4) {
  %6 = call { i128, i1 } @llvm.uadd.with.overflow.i128(i128 %0, i128 1)
  %7 = extractvalue { i128, i1 } %6, 0
  %8 = extractvalue { i128, i1 } %6, 1
  %9 = add nuw i128 %0, 1
  %10 = select i1 %8, i128 %1, i128 %9
  %11 = sub nuw i128 %10, 113427455640312821154458202477256070485
  %12 = and i128 %1, 10141204801825835211973625643015
  %13 = add i128 %12, 5233915096609536448784338205405086704
  switch i128 %13, label %28 [
    i128 5233915096609536448784338205405086704, label %14
    i128 5233915096609536448784338205405086705, label %17
    i128 5233915096609536448784338205405086706, label %25
    i128 5233915096609536448784338205405086707, label %25
    i128 5233915096609536448784338205405086708, label %30
  ]

14:
  %15 = phi i128 [ %0, %5 ]
  %16 = call i128 @llvm.ctpop.i128(i128 %10)
  br label %32

17:
  %18 = phi i128 [ %0, %5 ]
  %19 = and i32 %3, 31
  %20 = shl i32 %2, %19
  %21 = xor i32 %4, 2
  %22 = icmp samesign ult i32 %21, 1
  store i1 %22, ptr @g0, align 1
  %23 = zext i32 %20 to i128
  %24 = add i128 %18, %23
  br label %32

25:
  %26 = phi i128 [ %0, %5 ], [ %0, %5 ]
  %27 = mul i128 %1, %10
  br label %28

28:
  %29 = phi i128 [ %0, %5 ], [ %27, %25 ]
  br label %32

30:
  %31 = phi i128 [ %0, %5 ]
  br label %32

32:
  %33 = phi i128 [ %16, %14 ], [ %24, %17 ], [ 16, %28 ], [ 256, %30 ]
  store i128 %11, ptr getelementptr (i8, ptr @g0, i32 8), align 8
  ret i128 %33
}

declare i128 @llvm.ctpop.i128(i128)
declare { i128, i1 } @llvm.uadd.with.overflow.i128(i128, i128)
