; What is known of NaNs and of results that are not unique, and poison in floats and lanes.

; gives: a negative NaN
define float @nan_through_memory() {
  %slot = alloca float
  %nan = fdiv float 0.0, 0.0
  store float %nan, ptr %slot
  %back = load float, ptr %slot
  %chosen = select i1 true, float %back, float 1.0
  %size = call float @llvm.fabs.f32(float %chosen)
  %r = fneg float %size
  ret float %r
}

; gives: 0x1
define i1 @nan_is_unordered() {
  %nan = fdiv double 0.0, 0.0
  %narrow = fptrunc double %nan to half
  %r = fcmp uno half %narrow, 1.0
  ret i1 %r
}

; gives: any value
define i1 @nan_may_signal() {
  %nan = fdiv double 0.0, 0.0
  %r = call i1 @llvm.is.fpclass.f64(double %nan, i32 1)
  ret i1 %r
}

; gives: 0x0 in the bits 0x7fffffff
define float @either_zero() {
  %r = call float @llvm.minnum.f32(float 0.0, float -0.0)
  ret float %r
}

; gives: 0x80000000
define float @ordered_zeros() {
  %r = call float @llvm.minimumnum.f32(float 0.0, float -0.0)
  ret float %r
}

; gives: {0x80, 0x7f, poison, poison, poison}
define <5 x i8> @signed_range() {
  %r = fptosi <5 x float> <float -128.5, float 127.5, float -129.0, float 128.0, float 0x7FF8000000000000> to <5 x i8>
  ret <5 x i8> %r
}

; gives: {0x0, 0xff, poison, poison}
define <4 x i8> @unsigned_range() {
  %r = fptoui <4 x half> <half -0.5, half 255.5, half -1.0, half 256.0> to <4 x i8>
  ret <4 x i8> %r
}

; gives: {poison, poison, 0x40000000}
define <3 x float> @broken_promises() {
  %r = fdiv nnan ninf <3 x float> <float 0.0, float 1.0, float 2.0>, <float 0.0, float 0.0, float 1.0>
  ret <3 x float> %r
}

; gives: {0x201, poison}
define <2 x i16> @poison_stays_in_its_lane() {
  %slot = alloca <4 x i8>
  %v = shufflevector <2 x i8> <i8 2, i8 1>, <2 x i8> <i8 3, i8 4>, <4 x i32> <i32 1, i32 0, i32 poison, i32 3>
  store <4 x i8> %v, ptr %slot
  %back = load <4 x i8>, ptr %slot
  %r = bitcast <4 x i8> %back to <2 x i16>
  ret <2 x i16> %r
}

; gives: {poison, poison}
define <2 x i8> @insert_past_the_end() {
  %r = insertelement <2 x i8> zeroinitializer, i8 1, i32 2
  ret <2 x i8> %r
}

; gives: undefined behaviour: a division by zero, by poison or with overflow
define <2 x i8> @one_lane_divides_by_zero() {
  %r = udiv <2 x i8> <i8 1, i8 1>, <i8 1, i8 0>
  ret <2 x i8> %r
}

; gives: undefined behaviour: an access to an alloca outside its lifetime
define i8 @after_stackrestore() {
  %saved = call ptr @llvm.stacksave()
  %count = add i32 1, 1
  %array = alloca i8, i32 %count
  call void @llvm.stackrestore(ptr %saved)
  %r = load i8, ptr %array
  ret i8 %r
}
