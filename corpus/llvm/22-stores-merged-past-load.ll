; unsound-step on aarch64 in @f, pass loadstore-opt: a value differs
; replay: lockstep verify 22-stores-merged-past-load.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'
; run: f(0, 0) == 0x1000000

@g = internal global [8 x i8] zeroinitializer, align 16

define i32 @f(i16 %x, i16 %y) {
  store volatile i16 %y, ptr @g, align 8
  store i16 %x, ptr getelementptr (i8, ptr @g, i64 2), align 2
  store i16 1, ptr getelementptr (i8, ptr @g, i64 4), align 4
  %r = load i32, ptr getelementptr (i8, ptr @g, i64 1), align 1
  store i16 0, ptr getelementptr (i8, ptr @g, i64 6), align 2
  ret i32 %r
}
