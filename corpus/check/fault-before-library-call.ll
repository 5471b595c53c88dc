; The first call need not return, so the second explains nothing.
; expect: refuted
declare void @g(i8)
declare void @abort()
define void @src() {
  call void @g(i8 1)
  call void @abort()
  ret void
}
define void @tgt() {
  call void @g(i8 2)
  call void @abort()
  ret void
}
