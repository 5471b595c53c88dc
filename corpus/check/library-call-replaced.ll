; The C library makes these alike.
; expect: undecided

@empty = constant [1 x i8] zeroinitializer
declare i32 @puts(ptr)
declare i32 @putchar(i32)

define void @src() {
  %r = call i32 @puts(ptr @empty)
  ret void
}

define void @tgt() {
  %r = call i32 @putchar(i32 10)
  ret void
}
