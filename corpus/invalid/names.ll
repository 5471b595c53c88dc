; Names that are missing, repeated or of the wrong kind.

define i32 @f(i32 %a, ptr %p, i1 %c) {
  ret i32 %x
;         ^ error: `%x` is not defined
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  br label %next
;          ^ error: `%next` is not defined
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  call void @g()
;           ^ error: `@g` is not defined or declared
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %a = add i32 1, 1
; ^ error: `%a` is defined twice
  ret i32 0
}

; =====

define i32 @f(i32 %a, i32 %a) {
;                         ^ error: `%a` is defined twice
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  br label %b
b:
  br label %b
b:
;< error: `b` is defined twice
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %2 = add i32 1, 1
  %1 = add i32 1, 1
; ^ error: `%1` is out of order: the next number is 3
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  br label %a
;          ^ error: `%a` is a value, not a block
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
entry:
  ret i32 %entry
;         ^ error: `%entry` is a block, not a value
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = add i32 %b, 1
;              ^ error: `%b` is a block, not a value
  br label %y
y:
  ret i32 0
b:
  ret i32 0
}

; =====

@g = global i8 0
declare void @g()
;            ^ error: `@g` is defined twice

; =====

%T = type { i8 }
%T = type { i8 }
;< error: `%T` is defined twice

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = load i32, ptr %p, !range !7
;                               ^ error: `!7` is not defined
  ret i32 0
}

; =====

@g = global ptr @llvm.trap
;               ^ error: `@llvm.trap` is an intrinsic, which has no address

; =====

define void @llvm.trap() {
;           ^ error: `@llvm.trap` is an intrinsic, which has no body
  ret void
}

; =====

declare internal void @f()
;                     ^ error: a declaration must be external or extern_weak

; =====

define void @f() {
  ret void
}
define ptr @g() {
  ret ptr blockaddress(@f, %nope)
;                          ^ error: `%nope` is not a block of that function
}

; =====

declare void @f()
@g = global ptr blockaddress(@f, %entry)
;                                ^ error: `%entry` is not a block of that function
