; Two globals never overlap.
; expect: proved

@a = global i8 0
@b = global i8 0

define i8 @src() {
  store i8 1, ptr @a
  store i8 2, ptr @b
  %r = load i8, ptr @a
  ret i8 %r
}

define i8 @tgt() {
  store i8 2, ptr @b
  store i8 1, ptr @a
  ret i8 1
}
