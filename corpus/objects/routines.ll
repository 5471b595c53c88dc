; llc may call the module's own library routine for an intrinsic.
; llc: aarch64 -O2
; expect: gap: the module's own `memset`
; edit: add w0, w0, #3 => add w0, w0, #4 => wrong: the result
@calls = global i32 0

define ptr @memset(ptr %to, i32 %byte, i64 %size) {
entry:
  store i32 1, ptr @calls
  %narrow = trunc i32 %byte to i8
  br label %head
head:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %is_done = icmp eq i64 %i, %size
  br i1 %is_done, label %done, label %body
body:
  %at = getelementptr i8, ptr %to, i64 %i
  store i8 %narrow, ptr %at
  %next = add i64 %i, 1
  br label %head
done:
  ret ptr %to
}

define void @clear(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 7, i64 999, i1 false)
  ret void
}

define i32 @other(i32 %x) {
  %r = add i32 %x, 3
  ret i32 %r
}
