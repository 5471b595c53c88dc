; abi on mipsel in @f: $s0 on return
; replay: lockstep verify 22-stack-restored-inside-call.ll --target mipsel -O2 --llc "llc-22 '-global-isel=0'"
; run: f(0, 0, 0, 0, 0)

@g = internal global [34 x i8] zeroinitializer, align 8

define void @f(i8 %fill, double %x, i8 %y, i32 %length, i8 %count) {
  %top = call ptr @llvm.stacksave.p0()
  %p = alloca [24 x i8], i8 %count, align 1
  call void @llvm.memset.p0.i32(ptr %p, i8 %fill, i32 %length, i1 false)
  call void @llvm.stackrestore.p0(ptr %top)
  %r = call double @llvm.ceil.f64(double %x)
  store double %r, ptr getelementptr (i8, ptr @g, i32 24), align 8
  store i8 %y, ptr getelementptr (i8, ptr @g, i32 32), align 1
  ret void
}

declare double @llvm.ceil.f64(double)
declare ptr @llvm.stacksave.p0()
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare void @llvm.stackrestore.p0(ptr)
