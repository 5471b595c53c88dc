; Bytes that are made of an integer are that integer.
; expect: proved

define i32 @src(i32 %x) {
  %b = bitcast i32 %x to b32
  %r = bitcast b32 %b to i32
  ret i32 %r
}

define i32 @tgt(i32 %x) {
  ret i32 %x
}
