; A program of the size and mix that the fuzzer makes: 25 instructions, with memory, a loop and a call.

@total = global i32 3

declare i32 @outside(i32, i8 signext)

define i64 @f(ptr %p, i32 %a, i64 %b, i8 %c) {
entry:
  %x = load i32, ptr %p
  %y = add i32 %x, %a
  %z = zext i32 %y to i64
  %m = mul i64 %z, %b
  %less = icmp slt i64 %m, %b
  %s = select i1 %less, i32 %y, i32 %a
  %n = and i8 %c, 3
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %s, %entry ], [ %mixed, %loop ]
  %turned = call i32 @llvm.fshl.i32(i32 %sum, i32 %sum, i32 5)
  %mixed = xor i32 %turned, %x
  %next = add nuw i8 %i, 1
  %more = icmp ult i8 %i, %n
  br i1 %more, label %loop, label %done
done:
  %q = getelementptr inbounds i8, ptr %p, i32 4
  store i32 %mixed, ptr %q
  %r = call i32 @outside(i32 %mixed, i8 %c)
  %old = load i32, ptr @total
  %new = sub i32 %old, %r
  store i32 %new, ptr @total
  %wide = sext i32 %new to i64
  %high = lshr i64 %m, 17
  %result = or i64 %high, %wide
  ret i64 %result
}
