; The same atomic operation, on the same values.
; expect: proved

define i32 @src(ptr %p, i32 %x) {
  %y = mul i32 %x, 2
  %r = atomicrmw add ptr %p, i32 %y seq_cst
  ret i32 %r
}

define i32 @tgt(ptr %p, i32 %x) {
  %y = shl i32 %x, 1
  %r = atomicrmw add ptr %p, i32 %y seq_cst
  ret i32 %r
}
