; An atomic load, update and store, and a fence.
; kinds: ir object
@count = global i32 6, align 4
@owner = global i32 1, align 4

define i32 @f(i32 noundef %a, i32 noundef %b) {
  %seen = load atomic i32, ptr @owner acquire, align 4
  %old = atomicrmw add ptr @count, i32 %a seq_cst, align 4
  fence seq_cst
  store atomic i32 %b, ptr @owner release, align 4
  %r = add i32 %seen, %old
  ret i32 %r
}
