; A function for each fault of corpus/faults/late.txt.

@row = internal global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]
@word = global i32 305419896

declare i32 @first(i32)
declare i32 @second(i32)
declare void @consume(ptr)
declare void @llvm.va_start.p0(ptr)

define i32 @crowded(i32 %a, i32 %b, i32 %c, i32 %d) {
  %e = call i32 @first(i32 %a)
  %f = call i32 @first(i32 %b)
  %g = call i32 @first(i32 %c)
  %h = call i32 @first(i32 %d)
  %1 = sub i32 %a, %e
  %2 = xor i32 %1, %f
  %3 = sub i32 %2, %b
  %4 = xor i32 %3, %g
  %5 = sub i32 %4, %c
  %6 = xor i32 %5, %h
  %7 = sub i32 %6, %d
  ret i32 %7
}

define i32 @third_of_row() {
  %value = load i32, ptr getelementptr (i32, ptr @row, i32 2)
  ret i32 %value
}

define ptr @inside_row() {
  ret ptr getelementptr (i32, ptr @row, i32 2)
}

define i32 @branches(i32 %a, i32 %b, ptr %out) {
  %sum = add i32 %a, %b
  %is_zero = icmp eq i32 %sum, 0
  br i1 %is_zero, label %zero, label %other

zero:
  store i32 %a, ptr %out
  %1 = mul i32 %a, %b
  %2 = xor i32 %1, %a
  %3 = mul i32 %2, %1
  ret i32 %3

other:
  %4 = sub i32 %a, %b
  %5 = mul i32 %4, %sum
  %6 = xor i32 %5, %b
  ret i32 %6
}

define i32 @acquires(ptr %flag) {
  %seen = load atomic i32, ptr %flag acquire, align 4
  ret i32 %seen
}

define i32 @publishes(ptr %lock, i32 %old, i32 %new) {
  %both = cmpxchg ptr %lock, i32 %old, i32 %new release monotonic
  %seen = extractvalue { i32, i1 } %both, 0
  ret i32 %seen
}

define void @fences() {
  fence seq_cst
  ret void
}

define i32 @nands(ptr %at, i32 %mask) {
  %old = atomicrmw nand ptr %at, i32 %mask monotonic
  ret i32 %old
}

define i32 @dispatches(i32 %key, i32 %x) {
  switch i32 %key, label %none [
    i32 0, label %a
    i32 1, label %b
    i32 2, label %c
    i32 3, label %d
    i32 4, label %e
  ]

a:
  %1 = add i32 %x, 5
  ret i32 %1

b:
  %2 = xor i32 %x, 6
  ret i32 %2

c:
  %3 = shl i32 %x, 7
  ret i32 %3

d:
  %4 = lshr i32 %x, 8
  ret i32 %4

e:
  %5 = sub i32 9, %x
  ret i32 %5

none:
  ret i32 0
}

define double @pooled() {
  ret double 0x400921FB54442D18
}

define i64 @long_constant() {
  ret i64 81985529216486895
}

define i32 @fifth(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f) {
  ret i32 %e
}

define void @variadic(i32 %count, ...) {
  %list = alloca [4 x i64], align 8
  call void @llvm.va_start.p0(ptr %list)
  call void @consume(ptr %list)
  ret void
}

define i32 @either(i1 zeroext %which, i32 %x, ptr %out) {
  br i1 %which, label %left, label %right

left:
  %1 = call i32 @first(i32 %x)
  br label %done

right:
  %2 = call i32 @second(i32 %x)
  br label %done

done:
  %got = phi i32 [ %1, %left ], [ %2, %right ]
  store i32 %got, ptr %out
  ret i32 %x
}

@narrow_error = external constant ptr
@wide_error = external constant ptr
declare i32 @__gxx_personality_v0(...)

define i32 @catches(i32 %x, ptr %out) personality ptr @__gxx_personality_v0 {
  %got = invoke i32 @first(i32 %x) to label %done unwind label %pad

pad:
  %landed = landingpad { ptr, i32 } catch ptr @narrow_error catch ptr @wide_error
  %exception = extractvalue { ptr, i32 } %landed, 0
  %selector = extractvalue { ptr, i32 } %landed, 1
  store ptr %exception, ptr %out
  %wide = call i32 @llvm.eh.typeid.for(ptr @wide_error)
  %is_wide = icmp eq i32 %selector, %wide
  %fallback = select i1 %is_wide, i32 %x, i32 7
  ret i32 %fallback

done:
  ret i32 %got
}
