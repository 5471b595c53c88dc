; Thread-local variables with and without a value.
; kinds: ir module object
@depth = thread_local(initialexec) global i32 9, align 4
@mark = dso_local thread_local(localexec) global i32 0, align 4

define i32 @f(i32 noundef %a) {
  %old = load i32, ptr @depth, align 4
  %new = add i32 %old, %a
  store i32 %new, ptr @depth, align 4
  store i32 %old, ptr @mark, align 4
  ret i32 %new
}
