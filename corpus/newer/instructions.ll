; The byte type, and the attributes and instructions of LLVM 23 and later.

%raw = type { b8, <2 x b16> }
@text = constant [3 x b8] c"abc"
@pair = global <2 x i32> <i32 1, i32 2>, align 8

; run: letter() == 98
define i8 @letter() noipa nooutline denormal_fpenv(ieee|ieee) prefalign(32) {
  %slot = alloca %raw
  %p = getelementptr b8, ptr @text, i32 1
  %byte = load b8, ptr %p
  store b8 %byte, ptr %slot
  %r = load i8, ptr %slot
  ret i8 %r
}

; run: convert(3) == 6.0
define float @convert(i8 %x) {
  %a = sitofp nnan nsz i8 %x to float
  %b = uitofp fast nneg i8 %x to float
  %r = fadd float %a, %b
  ret float %r
}

; run: nulls() == 1
define i1 @nulls() {
  %p = extractelement <2 x ptr> splat (ptr null), i32 1
  %r = icmp eq ptr %p, null
  ret i1 %r
}

define ptr @kept(ptr nofreeobj dead_on_return(4) %p) {
  ret ptr %p
}

; run: lanes(5) == 0x207
define i32 @lanes(i32 %x) {
  %v = insertelement <2 x i32> zeroinitializer, i32 %x, i32 1
  store atomic elementwise <2 x i32> <i32 1, i32 2>, ptr @pair monotonic, align 8
  %old = atomicrmw elementwise add ptr @pair, <2 x i32> %v monotonic
  %new = load atomic elementwise <2 x i32>, ptr @pair monotonic, align 4
  %before = extractelement <2 x i32> %old, i32 1
  %after = extractelement <2 x i32> %new, i32 1
  %high = shl i32 %before, 8
  %r = or i32 %high, %after
  ret i32 %r
}
