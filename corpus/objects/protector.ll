; A function that must have a stack protector stores the canary, and notices when it changes.
; llc: aarch64 -O0
; llc: aarch64 -O2
; edit: b.ne .LBB0_2 => nop => wrong: a call to @__stack_chk_fail
; edit: always: => always: | ret => wrong: the stack protector of @always
; edit: passes: => passes: | stp x30, x30, [sp, -32]! | add x0, sp, 16 | bl fill | ldp x30, x9, [sp], 32 | ret => wrong: the stack protector of @passes
; edit: buffer: => buffer: | ret => gap: the stack protector of @buffer
; llc: mips -O2
; edit: bne $1, $2, => nop # => wrong: a call to @__stack_chk_fail
; llc: mipsel -O2 -relocation-model=pic
declare void @fill(ptr)

define i32 @always(i32 %x) sspreq {
  ret i32 %x
}

define void @passes() sspstrong {
  %slot = alloca i32
  call void @fill(ptr %slot)
  ret void
}

define i8 @buffer(i8 %x) ssp {
  %bytes = alloca [8 x i8]
  store i8 %x, ptr %bytes
  %r = load i8, ptr %bytes
  ret i8 %r
}

define i32 @needs_none(i32 %x) sspstrong {
  ret i32 %x
}
