; Both read the same bytes, which may be undef.
; expect: proved
define i8 @src(ptr noundef %p, i8 noundef %i) {
  %j = and i8 %i, 3
  %k = add i8 %j, 1
  %a = getelementptr i8, ptr %p, i8 %j
  %b = getelementptr i8, ptr %p, i8 %k
  %x = load i8, ptr %a
  %y = load i8, ptr %b
  ret i8 %y
}
define i8 @tgt(ptr noundef %p, i8 noundef %i) {
  %j = and i8 %i, 3
  %a = getelementptr i8, ptr %p, i8 %j
  %b = getelementptr i8, ptr %a, i8 1
  %y = load i8, ptr %b
  ret i8 %y
}
