; What the code does on some inputs only is compared too, and a callee may be reached indirectly.
; llc: aarch64 -O2
; edit: outer: => outer: | cbz x0, 1f | bl exit | 1: => wrong: a call to @exit
; edit: outer: => outer: | cbz x0, 1f | bl _exit | 1: => wrong: a call to @_exit
; edit: outer: => outer: | cbz x0, 1f | bl __unheard_of | 1: => gap: `__unheard_of`
; edit: outer: => outer: | cbz x0, 1f | brk 1 | 1: => wrong: a trap
; edit: outer: => outer: | cbnz x0, . => wrong: no end
; edit: | bl inner => | mov x16, x19 | bl inner | mov x19, x16 => wrong: the result
; edit: | bl inner => | mov x17, x19 | bl inner | mov x19, x17 => wrong: the result
; edit: brk #0x1 => bl abort => agreed
; llc: mips -O2 -relocation-model=pic
; edit: lw $25, %call16(outside)($gp) => lw $25, %call16(outside)($gp) | move $gp, $zero => wrong: $gp at the call to @outside
; edit: %call16(outside)($16) => %call16(outside)($gp) => wrong: a read
declare void @outside()

define i64 @inner(i64 %x) noinline {
  %r = xor i64 %x, 5
  ret i64 %r
}

define i64 @outer(i64 %x) {
  %y = call i64 @inner(i64 %x)
  call void @outside()
  %r = add i64 %x, 1
  ret i64 %r
}

define void @only() {
  call void @outside()
  ret void
}

define void @stop() {
  call void @llvm.trap()
  unreachable
}
