; Atomics, the stack, thread-local variables, aliases and library routines.

$shared = comdat any

@bytes = global [3 x i8] c"abc", align 4
@near = internal thread_local global i32 5
@far = external thread_local global [2 x i64]
@early = thread_local(initialexec) global i16 7
@local = thread_local(localexec) global [3 x i32] zeroinitializer
@second = alias i8, getelementptr (i8, ptr @bytes, i32 1)
@replaceable = weak alias i32 (i32), ptr @shared
@llvm.global_ctors = appending global [2 x {i32, ptr, ptr}] [
  {i32, ptr, ptr} {i32 65535, ptr @start, ptr null}, {i32, ptr, ptr} {i32 200, ptr @start, ptr null}]

declare void @use(ptr)
declare double @floor(double) memory(none)
declare float @fmodf(float, float)

define void @start() {
  store i8 1, ptr @second
  ret void
}

define linkonce_odr i32 @shared(i32 %x) comdat {
  %r = mul i32 %x, 3
  ret i32 %r
}

; run: through_alias(5) == 15
define i32 @through_alias(i32 %x) {
  %r = call i32 @replaceable(i32 %x)
  ret i32 %r
}

define i64 @thread_locals(i32 %x) {
  %address = call ptr @llvm.threadlocal.address(ptr @near)
  %old = atomicrmw xchg ptr %address, i32 %x monotonic
  store i32 %old, ptr getelementptr (i32, ptr @local, i32 2)
  store i16 9, ptr @early
  %r = load i64, ptr getelementptr (i64, ptr @far, i32 1)
  ret i64 %r
}

define i8 @narrow_atomics(ptr %p, i8 %x, i16 %y) {
  %a = atomicrmw add ptr @second, i8 %x seq_cst
  %b = atomicrmw nand ptr %p, i16 %y acquire
  fence seq_cst
  %c = cmpxchg ptr @bytes, i8 %x, i8 %a acq_rel monotonic
  %r = extractvalue {i8, i1} %c, 0
  ret i8 %r
}

define i1 @wide_atomics(ptr %p, ptr %q, i64 %x, i64 %y) {
  %a = cmpxchg ptr %p, i64 %x, i64 %y seq_cst seq_cst
  %b = atomicrmw umax ptr %q, i64 %y release
  %c = atomicrmw sub ptr %q, i64 %b monotonic
  %d = load atomic i64, ptr %p acquire, align 8
  store atomic i64 %d, ptr %q release, align 8
  %r = extractvalue {i64, i1} %a, 1
  ret i1 %r
}

define float @float_atomic(ptr %p, float %x) {
  %r = atomicrmw fadd ptr %p, float %x monotonic
  ret float %r
}

define i32 @growing_stack(i8 %n, i32 %x) {
entry:
  br label %loop
loop:
  %round = phi i32 [0, %entry], [%next, %loop]
  %saved = call ptr @llvm.stacksave()
  %last = zext i8 %n to i32
  %count = add i32 %last, 1
  %array = alloca i32, i32 %count, align 64
  %slot = getelementptr inbounds i32, ptr %array, i32 %last
  %hidden = call i32 asm sideeffect "", "=r,0"(i32 %x)
  store i32 %hidden, ptr %slot
  call void @use(ptr %array)
  ; llc 22 would move a plain load past the `stackrestore`.
  %r = load volatile i32, ptr %slot
  call void @llvm.stackrestore(ptr %saved)
  %next = add i32 %round, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret i32 %r
}

define i32 @changes_its_copy(ptr byval([5 x i32]) align 4 %copy) noinline {
  %last = getelementptr inbounds i32, ptr %copy, i32 4
  %r = load i32, ptr %last
  store volatile i32 0, ptr %last
  ret i32 %r
}

define i32 @keeps_its_own(ptr %p) {
  %a = call i32 @changes_its_copy(ptr byval([5 x i32]) align 4 %p)
  %b = call i32 @changes_its_copy(ptr byval([5 x i32]) align 4 %p)
  %r = add i32 %a, %b
  ret i32 %r
}

; The first call may become an instruction, and the remainder a call like the second.
define double @library(double %x, float %y) {
  %a = call double @floor(double %x)
  %b = call float @fmodf(float %y, float 3.0)
  %c = frem float %b, 0.75
  %d = fpext float %c to double
  %r = fadd double %a, %d
  ret double %r
}
