; The vector is the register that holds the float, whose other lanes are zero. A call keeps only the
; low half of a vector register.
; run: f(0x80000000) == 0

target triple = "aarch64-unknown-linux-gnu"

@from = global [200 x i8] zeroinitializer
@to = global [200 x i8] zeroinitializer
@vector = global <4 x i32> zeroinitializer

define i32 @f(i32 %x) {
  %v = insertelement <4 x i32> <i32 0, i32 0, i32 0, i32 0>, i32 %x, i32 0
  call void @llvm.memcpy.p0.p0.i32(ptr @to, ptr @from, i32 200, i1 false)
  store <4 x i32> %v, ptr @vector
  ret i32 0
}

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
