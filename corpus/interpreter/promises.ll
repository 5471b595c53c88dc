; Attributes and metadata, and calls.

declare noundef range(i8 7, 8) i8 @seven()
declare void @exit()
declare i32 @memcmp(ptr, ptr, i64)

; gives: poison
define range(i8 -2, 3) i8 @outside_a_range() {
  ret i8 3
}

; gives: 0xfe
define range(i8 -2, 3) i8 @inside_a_range_that_wraps() {
  ret i8 -2
}

; gives: poison
define nonnull ptr @null_for_nonnull() {
  ret ptr null
}

; gives: poison
define align 8 ptr @less_aligned() {
  %p = alloca i32, align 4
  ret ptr %p
}

; gives: undefined behaviour: a noundef value is poison or undef
define i8 @noundef_load() {
  %p = alloca i32, align 4
  %r = load i8, ptr %p, !noundef !{}
  ret i8 %r
}

; gives: any value
define noundef i8 @frozen_is_noundef() {
  %r = freeze i8 undef
  ret i8 %r
}

define void @takes_eight(ptr dereferenceable(8) %p) {
  ret void
}

; gives: undefined behaviour: an access out of bounds
define void @not_dereferenceable() {
  %p = alloca i32, align 4
  call void @takes_eight(ptr %p)
  ret void
}

define void @copy(ptr noalias %to, ptr %from) {
  %x = load i16, ptr %from
  store i16 %x, ptr %to
  ret void
}

; gives: undefined behaviour: an access that noalias forbids
define void @aliased() {
  %p = alloca i32, align 4
  call void @copy(ptr %p, ptr %p)
  ret void
}

define void @forward(ptr noalias %p) {
  %q = getelementptr i8, ptr %p, i64 2
  call void @copy(ptr %p, ptr %q)
  call void @copy(ptr %q, ptr %p)
  ret void
}

; gives: void
define void @other_bytes_of_one_object() {
  %p = alloca i32, align 4
  call void @forward(ptr %p)
  store i32 0, ptr %p
  ret void
}

; gives: undefined behaviour: a call that does not match its callee's signature
define void @wrong_signature() {
  call void @takes_eight(i8 0)
  ret void
}

; gives: undefined behaviour: a call to something that is not a function
define void @calls_null() {
  call void null()
  ret void
}

; gives: 0x7
define i8 @stand_in_keeps_its_range() {
  %r = call i8 @seven()
  ret i8 %r
}

; gives: a call that does not return
define void @leaves() {
  call void @exit()
  unreachable
}

; gives: 0x1
define i1 @compares_memory() {
  %p = alloca i32, align 4
  %q = getelementptr i8, ptr %p, i64 2
  store i32 131073, ptr %p
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 2)
  %r = icmp slt i32 %order, 0
  ret i1 %r
}
