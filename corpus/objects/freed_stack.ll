; llc 22 sinks the load past the `stackrestore`, where a signal handler may have written.
; llc: aarch64 -O0
; llc: aarch64 -O2
; expect: wrong: after a read below the stack pointer
declare void @fill(ptr)

define i32 @last_round(i8 %n) {
entry:
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %saved = call ptr @llvm.stacksave()
  %more = zext i8 %n to i32
  %count = add i32 %more, 1
  %array = alloca i32, i32 %count
  call void @fill(ptr %array)
  %r = load i32, ptr %array
  call void @llvm.stackrestore(ptr %saved)
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, 3
  br i1 %again, label %loop, label %done
done:
  ret i32 %r
}
