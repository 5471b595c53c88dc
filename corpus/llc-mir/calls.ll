; Stack arguments, a jump table, globals, calls and a wide division.
@g = global [4 x i32] zeroinitializer
@h = internal global [4 x i32] zeroinitializer
declare i32 @e(i32, i64,i64,i32)
define i32 @f(i32 %x, i64 %a3,i64 %a4, i32 %s, ptr %fp) {
  switch i32 %x, label %d [i32 0, label %a i32 1, label %b1 i32 2, label %c1 i32 3, label %a i32 5, label %u i32 6, label %b1 i32 7, label %a i32 8, label %c1 i32 9, label %b1 i32 10, label %a i32 11, label %b1 i32 12, label %c1 i32 13, label %a]
a:
  %r = call i32 @e(i32 %x, i64 1, i64 %a3, i32 %s)
  %r2 = call i32 %fp(i32 %r)
  ret i32 %r2
b1:
  %l = load i32, ptr getelementptr inbounds (i8, ptr @h, i32 4)
  %l2 = load i32, ptr @g
  %c = icmp ult i32 %l, %l2
  %m = select i1 %c, i32 %l, i32 %s
  ret i32 %m
c1:
  %dv = sdiv i64 %a3, %a4
  %dw = trunc i64 %dv to i32
  ret i32 %dw
u: call void @llvm.trap()
unreachable
d:
  ret i32 %s
}
declare void @llvm.trap()
