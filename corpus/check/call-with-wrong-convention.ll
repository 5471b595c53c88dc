; The call in the target is undefined.
; expect: undecided

declare i32 @g()
define i32 @src() {
  %r = call i32 @g()
  ret i32 %r
}

define i32 @tgt() {
  %r = call fastcc i32 @g()
  ret i32 %r
}
