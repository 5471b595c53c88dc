; Input past the stated limits.

@g = global i1025 0
;           ^ error: `i1025` is outside the limit of 1 to 1024 bits

; =====

@g = global i0 0
;           ^ error: `i0` is outside the limit of 1 to 1024 bits

; =====

%A = type { %B }
%B = type { [2 x %A] }
;                ^ error: `%A` contains itself, so it has no size

; =====

@g = global [1073741825 x i8] zeroinitializer
;< error: this object is over the limit of 1 GiB

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = alloca i64, i64 -1
;      ^ error: this object is over the limit of 1 GiB
  ret i32 0
}

; =====

@g = external global [4294967296 x [4294967296 x i8]]
;                    ^ error: this type is over the limit of 2^56 bytes

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = load [100000 x i8], ptr %p
;           ^ error: this value is over the limit of 4096 integers, floats and pointers
  ret i32 0
}

; =====

@g = global <100000 x i8> splat (i8 1)
;           ^ error: a vector has 1 to 4096 integers, floats or pointers

; =====

%A = type { i8, i8, i8, i8, i8, i8, i8, i8, i8, i8 }
%B = type { %A, %A, %A, %A, %A, %A, %A, %A, %A, %A }
%C = type { %B, %B, %B, %B, %B, %B, %B, %B, %B, %B }
%D = type { %C, %C, %C, %C, %C, %C, %C, %C, %C, %C }
%E = type { %D, %D, %D, %D, %D, %D, %D, %D, %D, %D }
;         ^ error: this type is over the limit of 65536 members, with its named types written out
