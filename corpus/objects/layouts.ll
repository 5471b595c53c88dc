; An address that is right only where one layout happens to put things is wrong.
; llc: aarch64 -O2
; edit: adrp x9, second => adrp x9, second | mov x10, x8 && [x9, :lo12:second] => [x10, :lo12:second] => wrong: when linked at other addresses
; edit: add x0, x0, :lo12:neighbours => nop => wrong:
; llc: mipsel -O2
; edit: lui $2, %hi(second) => lui $2, %hi(first) => wrong: a low half
; edit: lw $2, %lo(apart)($2) => lw $2, %lo(apart)($3) && lui $1, %hi(third) => lui $1, %hi(third) | move $3, $1 => wrong: when linked at other addresses
; edit: addiu $2, $1, %lo(neighbours) => xori $2, $1, %lo(neighbours) => wrong: when linked at other addresses
; edit: lw $2, %lo(second)($2) => lw $2, %lo(second)($3) && lui $1, %hi(first) => lui $1, %hi(first) | move $3, $1 => wrong: when linked at other addresses
; llc: mips -O2 -relocation-model=pic
; llc: mips -O2 -mno-ldc1-sdc1
@wide = external dso_local global double
@first = dso_local global i32 6
@between = dso_local global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@second = dso_local global i32 4
@third = dso_local global i32 9
@apart = dso_local global i32 0

define dso_local i32 @neighbours() {
  %a = load volatile i32, ptr @first
  %b = load volatile i32, ptr @second
  %r = sub i32 %a, %b
  ret i32 %r
}

define i32 @sections() {
  %a = load volatile i32, ptr @third
  %b = load volatile i32, ptr @apart
  %r = sub i32 %a, %b
  ret i32 %r
}

define ptr @code() {
  ret ptr @neighbours
}

; Its two words may share an upper part, since its type aligns it.
define double @halves() {
  %r = load double, ptr @wide
  ret double %r
}
