; Nothing says which alloca lies next to another.
; expect: undecided

define i8 @src() {
  %a = alloca [2 x i8]
  %b = alloca i8
  %q = getelementptr i8, ptr %a, i64 64
  store i8 1, ptr %b
  store volatile i8 2, ptr %q
  %v = load i8, ptr %b
  ret i8 %v
}

define i8 @tgt() {
  %a = alloca [2 x i8]
  %b = alloca i8
  %q = getelementptr i8, ptr %a, i64 64
  store i8 1, ptr %b
  store volatile i8 2, ptr %q
  %v = load i8, ptr %b
  ret i8 2
}
