; Globals of every linkage, pointers between them, allocas, and input memory.
; run: pick(1) == 98
; run: chase(2) == 30
; run: bump(5) == 12
; run: bump(5) == 12
; run: walk() == 6
; run: bit_field(21) == 5
; run: table(3) == 81
; run: pair(0x200000001) == 0x100000002

@text = private unnamed_addr constant [4 x i8] c"abc\00"
@numbers = internal constant [3 x i32] [i32 10, i32 20, i32 30]
@links = constant { i8, [3 x ptr] } { i8 1, [3 x ptr] [ptr @numbers, ptr getelementptr (i32, ptr @numbers, i32 1), ptr getelementptr inbounds ([3 x i32], ptr @numbers, i32 0, i32 2)] }
@counter = global i32 7
@hidden = private global i16 3
@shared = common global [5 x i64] zeroinitializer
@odd = internal global i17 -2
@far = internal global [100000 x i8] zeroinitializer
@elsewhere = external global [0 x i32]

define i8 @pick(i2 %i) {
  %index = zext i2 %i to i32
  %p = getelementptr inbounds i8, ptr @text, i32 %index
  %r = load i8, ptr %p
  ret i8 %r
}

define i32 @chase(i32 range(i32 0, 3) %i) {
  %slot = getelementptr { i8, [3 x ptr] }, ptr @links, i32 0, i32 1, i32 %i
  %p = load ptr, ptr %slot
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @bump(i32 %x) {
  %old = load i32, ptr @counter
  %new = add i32 %old, %x
  store i32 %new, ptr @counter
  ret i32 %new
}

define ptr @scatter(i16 %x, i17 %y) {
  %h = load i16, ptr @hidden
  store i16 %x, ptr @hidden
  %o = load i17, ptr @odd
  %sum = add i17 %o, %y
  store i17 %sum, ptr @odd
  %e = load i32, ptr getelementptr (i32, ptr @elsewhere, i32 9)
  store i32 %e, ptr getelementptr (i8, ptr @shared, i32 36)
  store i16 %h, ptr getelementptr (i8, ptr @far, i32 99998), align 1
  ret ptr getelementptr (i8, ptr @far, i32 40000)
}

define i32 @walk() {
entry:
  %array = alloca [6 x i16], align 4
  %end = getelementptr inbounds i16, ptr %array, i32 6
  br label %loop
loop:
  %p = phi ptr [ %array, %entry ], [ %next, %loop ]
  store volatile i16 1, ptr %p
  %next = getelementptr inbounds i16, ptr %p, i32 1
  %more = icmp ult ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  %to = ptrtoint ptr %next to i32
  %from = ptrtoint ptr %array to i32
  %bytes = sub i32 %to, %from
  %r = lshr i32 %bytes, 1
  ret i32 %r
}

define i8 @bit_field(i8 %x) {
  %cell = alloca i8
  %junk = load volatile i8, ptr %cell
  %kept = and i8 %junk, -8
  %field = and i8 %x, 7
  %both = or i8 %kept, %field
  store volatile i8 %both, ptr %cell
  %again = load volatile i8, ptr %cell
  %r = and i8 %again, 7
  ret i8 %r
}

define i32 @table(i32 %x) {
  switch i32 %x, label %other [
    i32 0, label %a
    i32 1, label %b
    i32 2, label %c
    i32 3, label %d
    i32 4, label %e
  ]
a:
  ret i32 17
b:
  store i32 1, ptr @counter
  ret i32 4
c:
  ret i32 -9
d:
  store i32 2, ptr @counter
  ret i32 81
e:
  ret i32 1000
other:
  ret i32 %x
}

define { i32, i32 } @pair([2 x i32] %in) {
  %a = extractvalue [2 x i32] %in, 0
  %b = extractvalue [2 x i32] %in, 1
  %half = insertvalue { i32, i32 } poison, i32 %b, 0
  %r = insertvalue { i32, i32 } %half, i32 %a, 1
  ret { i32, i32 } %r
}

; The lists in the input are as long as this code makes them.
define i64 @sum_list(ptr %first) {
entry:
  br label %test
test:
  %node = phi ptr [ %first, %entry ], [ %next, %body ]
  %sum = phi i64 [ 0, %entry ], [ %more, %body ]
  %end = icmp eq ptr %node, null
  br i1 %end, label %done, label %body
body:
  %next = load ptr, ptr %node
  %field = getelementptr inbounds i8, ptr %node, i32 9
  %value = load i64, ptr %field, align 1
  %more = add i64 %sum, %value
  br label %test
done:
  ret i64 %sum
}

define void @shuffle(ptr noalias %to, ptr %from, i8 %length) {
  %n = zext i8 %length to i32
  %later = getelementptr i8, ptr %to, i32 3
  call void @llvm.memcpy.p0.p0.i32(ptr %to, ptr %from, i32 %n, i1 false)
  call void @llvm.memmove.p0.p0.i32(ptr %later, ptr %to, i32 %n, i1 false)
  call void @llvm.memset.p0.i32(ptr %from, i8 %length, i32 %n, i1 false)
  ret void
}
