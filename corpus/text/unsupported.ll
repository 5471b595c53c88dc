; Each feature stops only the function that uses it.
%odd = type { x86_fp80 }

@local = thread_local global i32 0
@other = alias void (), ptr @supported

declare i32 @setjmp(ptr) returns_twice

define void @supported() {
  %x = alloca { float, <4 x i8> }
  %y = getelementptr { float, <4 x i8> }, ptr %x, i32 0, i32 1
  store ptr @setjmp, ptr %y
  ret void
}

; unsupported: floating point
define float @f0(float %a) {
  ret float %a
}

; unsupported: floating point
define void @f1(ptr %p) {
  %x = sitofp i32 1 to double
  ret void
}

; unsupported: floating point
define void @f2(ptr %p) {
  store { i8, float } zeroinitializer, ptr %p
  ret void
}

; unsupported: vectors
define void @f3(ptr %p) {
  %x = load <4 x i8>, ptr %p
  ret void
}

; unsupported: scalable vectors
define void @f4(ptr %p) {
  %x = alloca <vscale x 4 x i8>
  ret void
}

; unsupported: the type x86_fp80
define void @f5(ptr %p) {
  %x = alloca %odd
  ret void
}

; unsupported: variadic definitions
define void @f6(i32 %a, ...) {
  ret void
}

; unsupported: the attribute byval
define void @f7(ptr byval(i64) %a) {
  ret void
}

; unsupported: the attribute returns_twice
define void @f8(ptr %p) {
  call i32 @setjmp(ptr %p)
  ret void
}

; unsupported: the calling convention ghccc
define void @f9(ptr %p) {
  call ghccc void %p()
  ret void
}

; unsupported: dynamic allocas
define void @f10(ptr %p) {
  %n = load i32, ptr %p
  %x = alloca i8, i32 %n
  ret void
}

; unsupported: dynamic allocas
define void @f11(ptr %p) {
  br label %later
later:
  %x = alloca i8
  ret void
}

; unsupported: atomics
define void @f12(ptr %p) {
  store atomic i32 0, ptr %p release, align 4
  ret void
}

; unsupported: atomics
define void @f13(ptr %p) {
  fence seq_cst
  ret void
}

; unsupported: inline assembly
define void @f14(ptr %p) {
  call void asm sideeffect "nop }", ""()
  ret void
}

; unsupported: exceptions
define void @f15() personality ptr @setjmp {
  resume i32 0
}

; unsupported: indirectbr
define void @f16(ptr %p) {
  indirectbr ptr %p, [label %next]
next:
  ret void
}

; unsupported: thread-local variables
define void @f17(ptr %p) {
  store i8 0, ptr getelementptr (i8, ptr @local, i32 1)
  ret void
}

; unsupported: aliases and ifuncs
define void @f18(ptr %p) {
  call void @other()
  ret void
}

; unsupported: address spaces
define void @f19(ptr %p) {
  store ptr addrspace(1) null, ptr %p
  ret void
}

; unsupported: operand bundles
define void @f20(ptr %p) {
  call void %p() [ "deopt"() ]
  ret void
}

; unsupported: the intrinsic llvm.stacksave
define void @f21(ptr %p) {
  %x = call ptr @llvm.stacksave.p0()
  ret void
}
