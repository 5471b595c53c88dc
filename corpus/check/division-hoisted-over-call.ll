; The call may not return.
; expect: refuted

declare void @g(ptr)

define i8 @src(i8 %x) {
  call void @g(ptr null)
  %r = udiv i8 1, %x
  ret i8 %r
}

define i8 @tgt(i8 %x) {
  %r = udiv i8 1, %x
  call void @g(ptr null)
  ret i8 %r
}
