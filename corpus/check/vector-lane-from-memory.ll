; A lane in memory has poison of its own, and the same place in both byte orders.
; expect: proved

define i16 @src(ptr %p, <2 x i16> %v) {
  store <2 x i16> %v, ptr %p
  %r = extractelement <2 x i16> %v, i32 1
  ret i16 %r
}

define i16 @tgt(ptr %p, <2 x i16> %v) {
  store <2 x i16> %v, ptr %p
  %q = getelementptr i8, ptr %p, i32 2
  %r = load i16, ptr %q
  ret i16 %r
}
