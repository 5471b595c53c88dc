; A load gives what was stored, poison included.
; expect: proved

define i32 @src(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @tgt(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  ret i32 %x
}
