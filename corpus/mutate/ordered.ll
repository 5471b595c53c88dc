; Atomic accesses that need no loop.
; kinds: mir:aarch64
define i32 @f(ptr noundef %p, ptr noundef %q, i32 noundef %a) {
  store i32 %a, ptr %q, align 4
  %seen = load atomic i32, ptr %p acquire, align 4
  fence seq_cst
  store atomic i32 %a, ptr %p release, align 4
  ret i32 %seen
}
