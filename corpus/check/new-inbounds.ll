; The sum may leave its object.
; expect: refuted

define ptr @src(ptr %p) {
  %r = getelementptr i8, ptr %p, i32 1
  ret ptr %r
}

define ptr @tgt(ptr %p) {
  %r = getelementptr inbounds i8, ptr %p, i32 1
  ret ptr %r
}
