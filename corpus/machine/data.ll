; Every kind of section, linkage and initializer.
; run: walk(0) == 7
; run: walk(1) == 30
; run: placed(0) == 10
; run: placed(1) == 30
; run: others() == 1234605616436508573
; run: aligned() == 0

%record = type { i8, ptr, i65, [2 x i16] }

@numbers = internal constant [3 x i32] [i32 10, i32 20, i32 30]
@seven = global i32 7, section "own.data"
@pointers = constant [2 x ptr] [ptr @seven, ptr getelementptr ([3 x i32], ptr @numbers, i32 0, i32 2)]
@record = hidden global %record { i8 1, ptr getelementptr (i8, ptr @numbers, i32 -4), i65 -2, [2 x i16] [i16 0, i16 3] }
@zeros = protected global [100000 x i8] zeroinitializer, align 4096
@common = common global i64 0, align 16
@weak = weak global i64 1234605616436508552
@"a name, with \22quotes\22" = private constant [3 x i8] c"\00\01\00"
@absent = extern_weak global i32
@maybe = global ptr @absent
@llvm.used = appending global [1 x ptr] [ptr @seven], section "llvm.metadata"

define i32 @walk(i1 %which) {
  %index = zext i1 %which to i32
  %entry = getelementptr ptr, ptr @pointers, i32 %index
  %pointer = load ptr, ptr %entry
  %value = load i32, ptr %pointer
  ret i32 %value
}

define i32 @placed(i1 %which) section "own.text" align 64 {
  %value = load i32, ptr @numbers
  %other = load i32, ptr getelementptr (i8, ptr @numbers, i32 8)
  %result = select i1 %which, i32 %other, i32 %value
  ret i32 %result
}

define weak i64 @others() {
  %pointer = load ptr, ptr getelementptr (%record, ptr @record, i32 0, i32 1)
  %second = getelementptr i32, ptr %pointer, i32 2
  %twenty = load i32, ptr %second
  %one = load i8, ptr getelementptr (i8, ptr @"a name, with \22quotes\22", i32 1)
  %zero = load i8, ptr getelementptr (i8, ptr @zeros, i32 99999)
  %common = load i64, ptr @common
  %weak = load i64, ptr @weak
  %bytes = add i8 %one, %zero
  %a = zext i8 %bytes to i64
  %b = zext i32 %twenty to i64
  %c = add i64 %a, %b
  %d = add i64 %common, %weak
  %sum = add i64 %c, %d
  ret i64 %sum
}

define i32 @aligned() {
  %address = ptrtoint ptr @zeros to i32
  %low = and i32 %address, 4095
  ret i32 %low
}
