; Bounds, alignment, lifetime and provenance, and what is known of an address in the stack.

@constant = constant { i8, i16 } { i8 1, i16 515 }
@other = global i32 0

; gives: any value
define i32 @uninitialized() {
  %p = alloca i32, align 4
  %r = load i32, ptr %p
  ret i32 %r
}

; gives: 0x2030001 in the bits 0xffff00ff
define i32 @padding_of_a_struct() {
  %r = load i32, ptr @constant, align 2
  ret i32 %r
}

; gives: 0x5 in the bits 0x7
define i8 @padding_of_an_odd_width() {
  %p = alloca i32, align 4
  store i3 5, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}

; gives: poison
define i3 @odd_width_that_was_not_stored() {
  %p = alloca i32, align 4
  store i8 -1, ptr %p
  %r = load i3, ptr %p
  ret i3 %r
}

; gives: {0x2, poison}
define { i8, i16 } @poison_by_the_byte() {
  %p = alloca i32, align 4
  store i32 2, ptr %p
  %q = getelementptr i8, ptr %p, i64 3
  store i8 poison, ptr %q
  %r = load { i8, i16 }, ptr %p
  ret { i8, i16 } %r
}

; gives: undefined behaviour: an access out of bounds
define i64 @past_the_end() {
  %p = alloca i32, align 4
  %r = load i64, ptr %p, align 4
  ret i64 %r
}

; gives: undefined behaviour: a misaligned access
define i16 @misaligned() {
  %p = alloca i32, align 4
  %q = getelementptr i8, ptr %p, i64 1
  %r = load i16, ptr %q
  ret i16 %r
}

; gives: undefined behaviour: a store to a constant
define void @stores_to_a_constant() {
  store i8 1, ptr @constant
  ret void
}

; gives: undefined behaviour: an access through a pointer to no object
define void @stores_to_null() {
  store i8 1, ptr null
  ret void
}

; gives: undefined behaviour: an access to an alloca outside its lifetime
define void @before_its_lifetime() {
  %p = alloca i32, align 4
  store i8 1, ptr %p
  call void @llvm.lifetime.start.p0(ptr %p)
  ret void
}

; gives: any value
define i8 @second_lifetime() {
  %p = alloca i32, align 4
  call void @llvm.lifetime.start.p0(ptr %p)
  store i8 1, ptr %p
  call void @llvm.lifetime.end.p0(ptr %p)
  call void @llvm.lifetime.start.p0(ptr %p)
  %r = load i8, ptr %p
  ret i8 %r
}

; gives: 0x0 in the bits 0x3
define ptr @leaks() {
  %p = alloca i32, align 4
  ret ptr %p
}

; gives: undefined behaviour: an access to an alloca outside its lifetime
define void @after_return() {
  %p = call ptr @leaks()
  store i8 1, ptr %p
  ret void
}

; gives: poison
define ptr @not_inbounds() {
  %p = alloca i32, align 4
  %r = getelementptr inbounds i8, ptr %p, i64 5
  ret ptr %r
}

; gives: poison
define ptr @inbounds_on_null() {
  %r = getelementptr inbounds i8, ptr null, i64 1
  ret ptr %r
}

; gives: poison
define ptr @index_overflows() {
  %r = getelementptr nusw i32, ptr null, i64 4611686018427387904
  ret ptr %r
}

; gives: poison
define ptr @unsigned_wrap() {
  %p = alloca i32, align 4
  %q = getelementptr i8, ptr %p, i64 2
  %r = getelementptr nuw i8, ptr %q, i64 -1
  ret ptr %r
}

; gives: 0x16
define ptr @offsets() {
  %r = getelementptr { i8, [4 x i16] }, ptr null, i8 3, i32 1, i64 -5
  ret ptr %r
}

; gives: 0x9
define i8 @out_and_back() {
  %p = alloca i32, align 4
  store i8 9, ptr %p
  %out = getelementptr i8, ptr %p, i64 -100
  %number = ptrtoint ptr %out to i64
  %sum = add i64 %number, 100
  %back = inttoptr i64 %sum to ptr
  %r = load i8, ptr %back
  ret i8 %r
}

; gives: 0x9
define i8 @pointer_through_memory() {
  %p = alloca i32, align 4
  %a = alloca ptr
  %b = alloca ptr
  store i8 9, ptr %p
  store ptr %p, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 8, i1 false)
  %q = load ptr, ptr %b
  %r = load i8, ptr %q
  ret i8 %r
}

; gives: 0x0
define i1 @distinct_objects() {
  %p = alloca i32, align 4
  %a = icmp eq ptr %p, @other
  %b = icmp eq ptr %p, null
  %r = or i1 %a, %b
  ret i1 %r
}

; gives: any value
define i1 @end_may_meet_another_object() {
  %p = alloca i32, align 4
  %end = getelementptr i8, ptr %p, i64 4
  %r = icmp eq ptr %end, @other
  ret i1 %r
}

; gives: any value
define i1 @order_of_two_objects() {
  %p = alloca i32, align 4
  %q = alloca i32
  %r = icmp ult ptr %p, %q
  ret i1 %r
}

; gives: undefined behaviour: a memcpy between bytes that overlap
define void @overlapping_copy() {
  %p = alloca i32, align 4
  %q = getelementptr i8, ptr %p, i64 1
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  ret void
}

; gives: void
define void @empty_copy() {
  call void @llvm.memcpy.p0.p0.i64(ptr null, ptr null, i64 0, i1 false)
  ret void
}

; gives: the run exceeds the limit on the size of the stack
define void @huge_frame() {
  %p = alloca [100000000 x i8]
  ret void
}
