; Run lines that cannot be run.

define i8 @f(i8 %a) {
  ret i8 %a
}
; run: g(1) == 1
;      ^ error: `g` is not defined in this file

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run: f() == 1
;      ^ error: `f` takes 1 argument

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run: f(1, 2) == 1
;      ^ error: `f` takes 1 argument

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run: f(256) == 1
;        ^ error: expected a number that fits i8, found `256`

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run: f(1) == -129
;              ^ error: expected a number that fits i8, found `-129`

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run: f(1) = 1
;           ^ error: expected `==`, found `=`

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run: f(1) == 1 2
;                ^ error: expected nothing more, found `2`

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run: f(1
;         ^ error: expected `,` or `)`, found the end of the line

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run f(1) == 1
;     ^ error: expected `:`, found `f`

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; run-el: f(1) == 1
; ^ error: expected `run`, `run-le` or `run-be`, found `run-el`

; =====

define i8 @f(i8 %a) {
  ret i8 %a
}
; RUN: f(1) == 1
; ^ error: expected `run`, `run-le` or `run-be`, found `RUN`

; =====

define void @f() {
  ret void
}
; run: f() == 1
;          ^ error: the function returns void, so there is no result to compare
