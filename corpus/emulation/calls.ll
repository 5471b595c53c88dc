; Stand-ins, indirect calls, recursion, library routines, and runs that do not return.
; run: fibonacci(15) == 610
; run: dispatch(0, 10) == 55
; run: remainder(-0x10000000005, 0x100000001) == -4294967046

@targets = internal constant [2 x ptr] [ptr @fibonacci, ptr @outside]
@state = global i32 0

declare range(i32 5, 9) i32 @outside(i32)
declare void @fill(ptr)
declare nonnull ptr @allocate()
declare void @abort()
declare void @takes_truths(i1, [2 x i1])

define internal i32 @fibonacci(i32 range(i32 0, 16) %n) {
  %small = icmp ult i32 %n, 2
  br i1 %small, label %done, label %recurse
recurse:
  %one = sub i32 %n, 1
  %two = sub i32 %n, 2
  %a = call i32 @fibonacci(i32 %one)
  %b = call i32 @fibonacci(i32 %two)
  %r = add i32 %a, %b
  ret i32 %r
done:
  ret i32 %n
}

define i32 @dispatch(i1 %which, i32 range(i32 0, 16) %x) {
  %index = zext i1 %which to i32
  %slot = getelementptr ptr, ptr @targets, i32 %index
  %callee = load ptr, ptr %slot
  %r = tail call i32 %callee(i32 %x)
  ret i32 %r
}

define i64 @callback(ptr %object, i64 %x) {
  %method = load ptr, ptr %object
  %a = call i64 %method(ptr %object, i64 %x)
  %b = call i64 %method(ptr %object, i64 %a)
  ret i64 %b
}

define i32 @out_parameter(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr @state
  call void @fill(ptr %slot)
  %filled = load i32, ptr %slot
  %changed = load i32, ptr @state
  %fresh = call ptr @allocate()
  store i32 %changed, ptr %fresh
  ret i32 %filled
}

define i64 @remainder(i64 %a, i64 %b) {
  %r = srem i64 %a, %b
  ret i64 %r
}

define void @traps(i32 %x) {
  %r = call i32 @outside(i32 %x)
  call void @llvm.trap()
  unreachable
}

define void @aborts(i32 %x) {
  store i32 %x, ptr @state
  call void @abort()
  unreachable
}

; On AArch64 a lone i1 is extended to a byte, and a member of an aggregate is not.
define i32 @truth_values(i8 %x, { i1, i1 } %pair) {
  %low = trunc i8 %x to i1
  %array = insertvalue [2 x i1] zeroinitializer, i1 %low, 1
  call void @takes_truths(i1 %low, [2 x i1] %array)
  %second = extractvalue { i1, i1 } %pair, 1
  %r = zext i1 %second to i32
  ret i32 %r
}
