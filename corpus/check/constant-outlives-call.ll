; No call writes a constant.
; expect: proved

@v = external constant i8
declare void @g(ptr)

define i8 @src() {
  call void @g(ptr null)
  %v = load i8, ptr @v
  ret i8 %v
}

define i8 @tgt() {
  %v = load i8, ptr @v
  call void @g(ptr null)
  ret i8 %v
}
