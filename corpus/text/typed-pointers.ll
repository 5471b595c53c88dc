; What LLVM 14 and earlier write.
%list = type { %list*, void (%list)*, [2 x %list]*, i32 }

@head = global %list zeroinitializer
@bytes = global i8* bitcast (i32* getelementptr inbounds (%list, %list* @head, i32 0, i32 3) to i8*)
@folded = global i32 mul (i32 zext (i8 -1 to i32), i32 udiv (i32 9, i32 4))

define i64 @f(i8* (i32)** %table, i8 addrspace(0)* %from) {
entry:
  %buffer = alloca [8 x i8]
  %start = getelementptr [8 x i8], [8 x i8]* %buffer, i32 0, i32 0
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %start)
  call void @llvm.dbg.value(metadata i8* %from, metadata !{}, metadata !DIExpression())
  call void @llvm.memcpy.p0i8.p0i8.i32(i8* %start, i8* %from, i32 8, i32 4, i1 false)
  %function = load i8* (i32)*, i8* (i32)** %table
  %text = call i8* %function(i32 1)
  %count = call i32 (i8*, ...) bitcast (i32 (...)* @print to i32 (i8*, ...)*)(i8* %text)
  %node = bitcast i8* %text to %list*
  br i1 icmp ne (i32 (...)* @print, i32 (...)* null), label %done, label %done
done:
  %low = phi i64 [ 0, %entry ], [ 0, %entry ]
  ret i64 add (i64 and (i64 ptrtoint (%list* @head to i64), i64 7), i64 1)
}

declare extern_weak i32 @print(...)
declare void @llvm.lifetime.start.p0i8(i64, i8*)
declare void @llvm.memcpy.p0i8.p0i8.i32(i8*, i8*, i32, i32, i1)
declare void @llvm.dbg.value(metadata, metadata, metadata)
