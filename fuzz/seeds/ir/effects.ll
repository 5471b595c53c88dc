; Atomics, barriers, the frame, addresses of blocks, and symbols that are more than a name.
target triple = "aarch64-unknown-linux-gnu"

$group = comdat any
$shared = comdat any

@local = internal thread_local(initialexec) global i32 0
@pair = weak_odr global [2 x i32] zeroinitializer, comdat($group)
@labels = constant [2 x ptr] [ptr blockaddress(@jump, %b), ptr blockaddress(@jump, %a)]
@array = global [2 x i32] zeroinitializer
@second = alias i32, getelementptr (i32, ptr @array, i64 1)
@first = internal alias i32, ptr @pair
@strong = hidden alias void (), ptr @start
@weak = weak alias void (), ptr @strong
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @start, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @shared, ptr null }]

declare i32 @setjmp(ptr) #0

define void @start() {
  ret void
}

define linkonce_odr void @shared() comdat {
  call void @strong()
  call void @weak()
  store ptr @first, ptr @second
  ret void
}

define void @atomics(ptr %p) {
  %a = load atomic volatile i32, ptr %p unordered, align 4, !noundef !{}
  store atomic ptr %p, ptr %p syncscope("singlethread") release, align 8
  %b = cmpxchg weak ptr %p, i32 %a, i32 1 release acquire
  %c = atomicrmw nand ptr %p, i8 1 seq_cst
  %d = atomicrmw fadd ptr %p, double 1.0 monotonic, align 16
  fence acq_rel
  ret void
}

define void @barriers(ptr %p, i32 %x, double %d) {
  call void asm sideeffect "", "~{memory}"()
  %a = call i32 asm " ", "=r,=*m,i,0,*m"(ptr elementtype(i32) %p, i32 3, i32 %x, ptr elementtype(i32) %p)
  %b = call { double, i32 } asm "", "=w,=&r,0"(double %d)
  call void asm sideeffect "", "=*r|m,0"(ptr elementtype(i32) %p, i32 %a)
  ret void
}

define ptr @frame(ptr byval([3 x i64]) align 8 %s, [2 x double] alignstack(8) %h, i32 %n, ...) {
  %list = alloca [2 x [32 x i8]], align 8
  %saved = call ptr @llvm.stacksave.p0()
  %array = alloca i16, i32 %n
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %array, ptr %list)
  call void @llvm.va_end.p0(ptr %list)
  %again = call i32 @setjmp(ptr %s)
  call void @llvm.stackrestore.p0(ptr %saved)
  br label %later
later:
  %one = alloca i8
  %t = call align 4 ptr @llvm.threadlocal.address.p0(ptr @local)
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr %t, i64 -16)
  ret ptr %masked
}

define i32 @jump(ptr %to) {
entry:
  indirectbr ptr %to, [label %a, label %b, label %a]
a:
  %x = phi i32 [ 1, %entry ], [ 1, %entry ]
  ret i32 %x
b:
  ret i32 2
}

attributes #0 = { nounwind returns_twice }
