; Outside code that is given a `va_list` may touch the arguments, and not the caller's frame above them.
; replay: lockstep verify va-list-given-to-outside-code.ll --target mips

declare void @print(ptr)

define internal void @report(i32 %first, ...) {
  %list = alloca ptr
  call void @llvm.va_start(ptr %list)
  %next = load ptr, ptr %list
  call void @print(ptr %next)
  ret void
}

define i32 @f(i32 %x) {
  call void (i32, ...) @report(i32 1, i32 %x)
  ret i32 %x
}
