; Values and operations of the wrong type.

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = add i64 %a, 1
;              ^ error: `%a` has type i32, not i64
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  br label %b
c2:
  ret i32 %x
;         ^ error: `%x` has type i8, not i32
b:
  %x = add i8 1, 1
  br label %c2
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = add ptr %p, %p
;      ^ error: add cannot take (ptr, ptr) and give ptr
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = zext i32 %a to i8
;      ^ error: zext cannot take (i32) and give i8
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = bitcast i32 %a to ptr
;      ^ error: bitcast cannot take (i32) and give ptr
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = select i32 %a, i32 1, i32 2
;      ^ error: select cannot take (i32, i32, i32) and give i32
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = load i32, i32 %a
;      ^ error: load cannot take (i32) and give i32
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  store ptr 0, ptr %p
;           ^ error: expected a value of type ptr, found `0`
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  ret i32 true
;         ^ error: `true` has type i1, not i32
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  ret i32 0x10
;         ^ error: expected a value of type i32, found `0x10`
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  ret i8 0
; ^ error: the function returns i32, not i8
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  br i32 %a, label %b, label %b
; ^ error: br cannot take (i32)
b:
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = getelementptr { i8 }, ptr %p, i32 0, i32 1
;      ^ error: index 2 is not an i32 constant for a field of { i8 }
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = getelementptr i8, ptr %p, i32 0, i32 1
;      ^ error: index 2 goes into i8, which has no members
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = extractvalue { i8 } undef, 1
;                                 ^ error: `1` is not an index into { i8 }
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = insertvalue { i8 } undef, i32 1, 0
;      ^ error: insertvalue cannot take ({ i8 }, i32) and give { i8 }
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = call i8 @llvm.bswap.i8(i8 1)
;      ^ error: bswap cannot take (i8) and give i8
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = call i32 @llvm.smax.i32(i32 1)
;      ^ error: smax cannot take (i32) and give i32
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = call i32 @llvm.abs.i32(i32 1, i1 %c)
;               ^ error: `@llvm.abs.i32` needs `i1 true` or `i1 false` as its last argument
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  call void (i32, ...) %p(i8 1)
;                      ^ error: the arguments do not match the function type before the callee
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = load i32, ptr %p, !range !{i8 0, i8 2}
;      ^ error: a range of i8 does not apply to i32
  ret i32 0
}

; =====

declare void @f(i32 nonnull)
;            ^ error: nonnull does not apply to i32

; =====

declare void @f(void)
;               ^ error: only a function's result can be `void`

; =====

@g = global [2 x i8] [i8 1]
;                    ^ error: [2 x i8] has 2 members, but this has 1

; =====

@g = global [2 x i8] c"abc"
;                    ^ error: `c` has type [3 x i8], not [2 x i8]

; =====

@g = global { i8 } { i16 1 }
;                    ^ error: expected i8, found i16

; =====

@g = global float 1.0e39
;                 ^ error: expected a value of type float, found `1.0e39`

; =====

@g = global float 1.0e-60
;                 ^ error: expected a value of type float, found `1.0e-60`

; =====

@g = global float 0x3FB999999999999A
;                 ^ error: expected a value of type float, found `0x3FB999999999999A`

; =====

@g = global float f0x3F80
;                 ^ error: expected a value of type float, found `f0x3F80`

; =====

@g = global float 0x1.8
;                 ^ error: expected a value of type float, found `0x1.8`

; =====

@g = global float +snan(0x0)
;                 ^ error: expected a value of type float, found `+snan`

; =====

@g = global float +nan(0x400000)
;                 ^ error: expected a value of type float, found `+nan`

; =====

@g = global float inf
;                 ^ error: expected a value of type float, found `inf`

; =====

@g = global i8 trunc (i8 1 to i8)
;              ^ error: trunc cannot take (i8) and give i8
