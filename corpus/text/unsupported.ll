; Each feature stops only the function that uses it.
%odd = type { x86_fp80 }

@other = ifunc void (), ptr @supported

declare i32 @setjmp(ptr) returns_twice

define ptr @supported() {
  %x = alloca { float, <4 x i8> }
  %y = getelementptr { float, <4 x i8> }, ptr %x, i32 0, i32 1
  store ptr @setjmp, ptr %y
  ret ptr null
}

; unsupported: scalable vectors
define void @f0(ptr %p) {
  %x = alloca <vscale x 4 x i8>
  ret void
}

; unsupported: the type x86_fp80
define void @f1(ptr %p) {
  %x = alloca %odd
  ret void
}

; unsupported: the calling convention ghccc
define void @f2(ptr %p) {
  call ghccc void %p()
  ret void
}

; unsupported: inline assembly
define void @f3(ptr %p) {
  call void asm sideeffect "nop }", ""()
  ret void
}

; unsupported: Windows exceptions
define void @f4() personality ptr @setjmp {
  ret void
pad:
  %token = cleanuppad within none []
  cleanupret from %token unwind to caller
}

; unsupported: ifuncs
define void @f5(ptr %p) {
  call void @other()
  ret void
}

; unsupported: address spaces
define void @f6(ptr %p) {
  store ptr addrspace(1) null, ptr %p
  ret void
}

; unsupported: operand bundles
define void @f7(ptr %p) {
  call void %p() [ "deopt"() ]
  ret void
}

; unsupported: the intrinsic llvm.frameaddress
define void @f8(ptr %p) {
  %x = call ptr @llvm.frameaddress.p0(i32 0)
  ret void
}

; unsupported: under-aligned atomic accesses
define void @f9(ptr %p) {
  %x = load atomic i32, ptr %p acquire, align 2
  ret void
}

; unsupported: the atomic operation uinc_wrap
define void @f10(ptr %p) {
  %x = atomicrmw uinc_wrap ptr %p, i32 1 monotonic
  ret void
}

; unsupported: inline assembly
define void @f11(ptr %p) {
  %x = call i64 asm "", "={x0}"()
  ret void
}

; unsupported: va_arg
define void @f12(ptr %p) {
  %x = va_arg ptr %p, i32
  ret void
}

; unsupported: inline assembly that clobbers `lr`
define void @link_register() {
  call void asm sideeffect "", "~{lr}"()
  ret void
}

define void @clobbers_nothing_saved() {
  call void asm sideeffect "", "~{cc},~{x9},~{v16},~{$1},~{$f0},~{hi},~{dirflag},~{fpsr},~{flags},~{memory}"()
  ret void
}
