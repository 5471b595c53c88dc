; One frozen byte cannot be two values, after a loop either.
; expect: undecided

declare void @llvm.memset.p0.i64(ptr,i8,i64,i1)

define void @src(ptr noundef %p, i8 noundef %n) {
e:
  br label %l
l:
  %i = phi i8 [0, %e], [%j, %l]
  %j = add i8 %i, 1
  %c = icmp ult i8 %j, %n
  br i1 %c, label %l, label %x
x:
  %f = freeze i8 poison
  call void @llvm.memset.p0.i64(ptr %p, i8 %f, i64 300, i1 false)
  ret void
}

define void @tgt(ptr noundef %p, i8 noundef %n) {
e:
  br label %l
l:
  %i = phi i8 [0, %e], [%j, %l]
  %j = add i8 %i, 1
  %c = icmp ult i8 %j, %n
  br i1 %c, label %l, label %x
x:
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 300, i1 false)
  call void @llvm.memset.p0.i64(ptr %p, i8 2, i64 280, i1 false)
  ret void
}
