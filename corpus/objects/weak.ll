; A weak symbol that nothing defines is null, and one that is defined may be replaced.
; llc: aarch64 -O2
; edit: cset w0, ne => mov w0, 1 => wrong: when weak symbols are null
; edit: cset w0, ne => mov w0, 0 => wrong: the result
; edit: cbz x8, => cmp x8, 0 // => wrong: when weak symbols are null
; edit: adrp x8, :got:option | ldr x8, [x8, :got_lo12:option] => adrp x8, option | add x8, x8, :lo12:option => wrong: when weak symbols are null
; edit: .weak hook => .globl hook => wrong: the binding of @hook
; edit: | default: => | default: | 1: && | bl default => | bl 1b => wrong: the weak @default
; llc: mips -O2
; llc: mipsel -O0 -relocation-model=pic
@option = extern_weak global i32
@table = global ptr @option

declare extern_weak void @hook()

define i1 @present() {
  %r = icmp ne ptr @option, null
  ret i1 %r
}

define ptr @listed() {
  %r = load ptr, ptr @table
  ret ptr %r
}

define void @notify() {
  %absent = icmp eq ptr @hook, null
  br i1 %absent, label %done, label %call
call:
  call void @hook()
  br label %done
done:
  ret void
}

define weak i32 @default() {
  ret i32 1
}

define i32 @setting() {
  %r = call i32 @default()
  ret i32 %r
}
