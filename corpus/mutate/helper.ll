; A call that can be followed, with a pointer to the caller's frame.
; kinds: ir module object
define internal void @bump(ptr noundef %p, i32 noundef %by) noinline {
  %old = load i32, ptr %p, align 4
  %new = add i32 %old, %by
  store i32 %new, ptr %p, align 4
  ret void
}

define i32 @f(i32 noundef %a, i32 noundef %b) {
  %slot = alloca i32, align 4
  store i32 %a, ptr %slot, align 4
  call void @bump(ptr %slot, i32 %b)
  %r = load i32, ptr %slot, align 4
  ret i32 %r
}
