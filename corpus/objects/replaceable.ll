; Code reaches each symbol in a way that holds wherever a linker puts it, and whatever replaces it.
; llc: aarch64 -O2
; edit: adrp x8, own => adrp x8, pointer => wrong: an offset in a page
; llc: aarch64 -O2 -relocation-model=pic
; edit: | choice: => | choice: | .Lchoice: && adrp x8, :got:choice | ldr x8, [x8, :got_lo12:choice] => adrp x8, .Lchoice | add x8, x8, :lo12:.Lchoice => wrong: the replaceable @choice
; edit: | choice: => | choice: | .Lchoice: && .xword choice => .xword .Lchoice => wrong: the replaceable @choice
; edit: adrp x8, :got:choice => adrp x8, :got:pointer => wrong: a read
; llc: mipsel -O2
; edit: | choice: => | choice: | $here: && (choice) => ($here) => wrong: the replaceable @choice
; llc: mips -O2 -relocation-model=pic
; edit: lw $1, %got(own)($1) => lui $1, %hi(own) => wrong: position-independent
; edit: jalr $25 => .option pic0 | jal outside | .option pic2 => wrong: position-independent
; edit: jalr $25 => bal chosen => wrong: another library
; llc: mipsel -O2 -relocation-model=pic -mattr=+xgot
; edit: %got_hi(choice) => %got_hi(pointer) => wrong: a read
@own = internal global i32 1
@neighbour = internal global i32 2
@choice = weak global i32 3
@pointer = global ptr @choice

declare void @outside()

define i32 @chosen() {
  %r = load i32, ptr @choice
  ret i32 %r
}

define i32 @private() {
  %r = load i32, ptr @own
  ret i32 %r
}

; This is also where `@choice` starts.
define ptr @end() {
  ret ptr getelementptr (i32, ptr @neighbour, i32 1)
}

define void @calls() {
  call void @outside()
  ret void
}
