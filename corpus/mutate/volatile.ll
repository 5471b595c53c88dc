; Volatile accesses, of which two loads have no user.
; kinds: ir mir object
@device = external global [4096 x i32], align 4

define void @f(i32 noundef %a) {
  %control = getelementptr i8, ptr @device, i32 4096
  %status = getelementptr i8, ptr %control, i32 4096
  %ready = load volatile i32, ptr @device, align 4
  store volatile i32 %a, ptr %control, align 4
  %done = load volatile i32, ptr %status, align 4
  ret void
}
