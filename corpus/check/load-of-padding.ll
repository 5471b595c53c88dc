; Tgt reads 8 bytes, and the object may have only 5.
; expect: undecided

define i8 @src(ptr noundef %p) {
  %a = load i32, ptr %p
  %q = getelementptr i8, ptr %p, i64 4
  %b = load i8, ptr %q
  ret i8 %b
}

define i8 @tgt(ptr noundef %p) {
  %s = load {i32, i8}, ptr %p, align 4
  %b = extractvalue {i32, i8} %s, 1
  ret i8 %b
}
