; No part of the undef is left.
; expect: proved

define {i8,i8} @src(i8 %x) {
  %a = insertvalue {i8, i8} undef, i8 %x, 0
  %r = insertvalue {i8, i8} %a, i8 1, 1
  ret {i8, i8} %r
}

define {i8,i8} @tgt(i8 %x) {
  %r = insertvalue {i8, i8} {i8 0, i8 1}, i8 %x, 0
  ret {i8, i8} %r
}
