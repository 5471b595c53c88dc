; Text that is not IR.

int main() { return 0; }
;< error: expected a function, a variable or another top-level entity, found `int`

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = addd i32 %a, 1
;      ^ error: expected an instruction, found `addd`
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = add i32 %a 1
;                 ^ error: expected `,`, found `1`
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = add %a, 1
;          ^ error: `%a` is not a defined type
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = and nuw i32 %a, 1
;          ^ error: `nuw` is not a flag of this operation
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = icmp lt i32 %a, 1
;           ^ error: expected a predicate such as `eq` or `ult`, found `lt`
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = load i32, ptr %p, align 3
;                              ^ error: expected an alignment, a power of two up to 4294967296, found `3`
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = add i32 %a, ?
;                  ^ error: unexpected character '?'
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = store i32 1, ptr %p
; ^ error: `%x` names an instruction that has no result
  ret i32 0
}

; =====

define void @f() {
  %x = add i32 1, 1
}
;< error: expected a terminator such as `ret` or `br` to end the block, found `}`

; =====

define void @f() {
  ret void
;         ^ error: expected an instruction, found the end of the file

; =====

define void @f() {
;                ^ error: this `{` is never closed
  %x = fadd x86_fp80 1.0, 1.0

; =====

define void @f() {
  ret void
define void @g() {
;< error: expected an instruction, found `define`
  ret void
}

; =====

define void @f() {
  ret void
}
}
;< error: expected a function, a variable or another top-level entity, found `}`

; =====

define void @f() nounwinf {
;                ^ error: expected an attribute or `{`, found `nounwinf`
  ret void
}

; =====

define void f() {
;< error: `define` needs a function's name, such as `@f`
  ret void
}

; =====

@s = constant [2 x i8] c"a
;                       ^ error: this string is never closed

; =====

@t = addrspace(1) global [2 x i8] [i8 1,
;                                 ^ error: this `[` is never closed

; =====

!0 = !DIFile(filename: ")"
;    ^ error: this metadata is never closed

; =====

@t = addrspace(1) global i8 0
defin void @f() {
;          ^ error: `@f` needs `define` or `declare` before it
  ret void
}

; =====

declare range(i8 0, 256) i8 @f()
;                   ^ error: expected a number that fits i8, found `256`

; =====

!1 = !{}
!1 = !{}
;< error: `!1` is defined twice

; =====

!0 = !{i32 1
;     ^ error: this `{` is never closed

; =====

attributes #0 = { nounwind 1234 }
;                          ^ error: expected an attribute or `}`, found `1234`
