; At a call, memory that the callee can reach holds the stores before it, and none that follow.
; llc: aarch64 -O0
; llc: aarch64 -O2
; edit: str w0, [x8, :lo12:first] => nop => wrong: the byte at @first at the call to @act
; edit: str w0, [x8, :lo12:own] => nop => wrong: the byte at @own at the call to @stop
; edit: later: => later: | adrp x9, last | str wzr, [x9, :lo12:last] => wrong: no store to it yet
; edit: strh w0, => cmp w0, w0 // => wrong: at the call to @look
; edit: strb w => cmp w0, w0 // => wrong: at the call to @act
; edit: str x1, [x0, #800] => nop => wrong: at the call to @peek
; llc: mips -O2
; edit: sh $4, => nop # => wrong: at the call to @look
; llc: mipsel -O0 -relocation-model=pic
@first = dso_local global i32 0
@last = dso_local global i32 0
@own = internal global i32 0

declare void @stop() noreturn
declare void @act()
declare void @look(ptr)
declare void @peek(ptr) memory(argmem: readwrite)

define void @leave(i32 %x) {
  store i32 %x, ptr @first
  call void @act()
  %y = add i32 %x, 1
  store i32 %y, ptr @last
  ret void
}

define void @quit(i32 %x) {
  store i32 %x, ptr @own
  store i32 %x, ptr @last
  call void @stop()
  unreachable
}

define void @later() {
  call void @act()
  store i32 0, ptr @last
  ret void
}

define void @nested(i16 %x) {
  %inner = alloca i16
  %outer = alloca ptr, align 8
  store i16 %x, ptr %inner
  store ptr %inner, ptr %outer
  call void @look(ptr %outer)
  ret void
}

define void @kept(i8 %x) {
  %slot = alloca i8
  call void @look(ptr %slot)
  store i8 %x, ptr %slot
  call void @act()
  ret void
}

define void @far(ptr %p, i64 %x) {
  %field = getelementptr i8, ptr %p, i32 800
  store i64 %x, ptr %field
  call void @peek(ptr %p)
  ret void
}
