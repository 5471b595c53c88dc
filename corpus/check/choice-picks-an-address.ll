; Whichever byte the source chooses to read, the target's may be another.
; expect: undecided
@v = global [2 x i8] zeroinitializer
define i8 @src(ptr noundef dereferenceable(1) %p) {
  %i = freeze i1 poison
  %j = zext i1 %i to i32
  %q = getelementptr i8, ptr @v, i32 %j
  %r = load i8, ptr %q
  ret i8 %r
}
define i8 @tgt(ptr noundef dereferenceable(1) %p) {
  %r = load i8, ptr %p
  ret i8 %r
}
