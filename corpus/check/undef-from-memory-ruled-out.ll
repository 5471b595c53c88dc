; What is loaded is one value.
; expect: proved
define i8 @src(ptr %p) {
  %v = load i8, ptr %p, !noundef !{}
  %r = shl i8 %v, 1
  ret i8 %r
}
define i8 @tgt(ptr %p) {
  %v = load i8, ptr %p
  %r = add i8 %v, %v
  ret i8 %r
}
