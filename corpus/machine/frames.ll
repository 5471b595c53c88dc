; Frames past the reach of every kind of offset, slots aligned more than the stack, and flags and
; HI/LO that outlive another writer, a call or their block.
; run: large(3, 4) == 18
; run: over_aligned(5) == 5
; run: carry_across(-1, 1, 0, 0) == 1
; run: dispatch(3, 10) == 13

declare void @tick()

define internal i32 @many(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h, i32 %i, i64 %j) noinline {
  %far = alloca [40000 x i8]
  %last = getelementptr i8, ptr %far, i32 39999
  store volatile i8 1, ptr %last
  %low = trunc i64 %j to i32
  %sum = add i32 %i, %low
  %result = add i32 %sum, %a
  ret i32 %result
}

define i32 @large(i32 %x, i32 %y) {
  %first = alloca [70000 x i32]
  %second = alloca [70001 x i32]
  %a = getelementptr i32, ptr %first, i32 69999
  %b = getelementptr i8, ptr %second, i32 1
  store volatile i32 %x, ptr %a
  store volatile i32 %y, ptr %b, align 1
  %wide = zext i32 %y to i64
  %called = call i32 @many(i32 %y, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 %x, i64 %wide)
  %p = load volatile i32, ptr %a
  %q = load volatile i32, ptr %b, align 1
  %sum = add i32 %p, %q
  %result = add i32 %sum, %called
  ret i32 %result
}

define i32 @over_aligned(i32 %x) {
  %small = alloca i32
  %line = alloca i32, align 64
  %page = alloca [3 x i32], align 8192
  store volatile i32 %x, ptr %page
  store volatile i32 1, ptr %line
  store volatile i32 2, ptr %small
  call void @tick()
  %a = ptrtoint ptr %line to i32
  %b = ptrtoint ptr %page to i32
  %c = and i32 %a, 63
  %d = and i32 %b, 8191
  %misaligned = or i32 %c, %d
  %kept = load volatile i32, ptr %page
  %result = add i32 %kept, %misaligned
  ret i32 %result
}

define i64 @carry_across(i64 %a, i64 %b, i64 %c, i64 %d) {
  %x = zext i64 %a to i512
  %y = sext i64 %b to i512
  %z = sext i64 %c to i512
  %shifted = shl i512 %z, 130
  %left = or i512 %x, %shifted
  %sum = call { i512, i1 } @llvm.uadd.with.overflow(i512 %left, i512 %y)
  %value = extractvalue { i512, i1 } %sum, 0
  %carry = extractvalue { i512, i1 } %sum, 1
  %high = lshr i512 %value, 64
  %word = trunc i512 %high to i64
  %small = icmp ult i64 %d, 5
  br i1 %small, label %near, label %far
near:
  call void @tick()
  br i1 %carry, label %far, label %done
far:
  %chosen = select i1 %carry, i64 %c, i64 %d
  ret i64 %chosen
done:
  ret i64 %word
}

define i32 @dispatch(i32 %key, i32 %x) {
entry:
  switch i32 %key, label %done [ i32 0, label %double  i32 1, label %loop  i32 2, label %done  i32 3, label %add
                                 i32 4, label %double  i32 5, label %trap  i32 6, label %add  i32 7, label %loop ]
double:
  %doubled = shl i32 %x, 1
  br label %done
add:
  %added = add i32 %x, %key
  br label %done
loop:
  %count = phi i32 [ 0, %entry ], [ 0, %entry ], [ %next, %loop ]
  %product = phi i32 [ %x, %entry ], [ %x, %entry ], [ %grown, %loop ]
  %grown = mul i32 %product, %x
  %next = add i32 %count, 1
  %again = icmp ult i32 %next, %key
  br i1 %again, label %loop, label %done
trap:
  call void @llvm.trap()
  unreachable
done:
  %result = phi i32 [ -1, %entry ], [ -1, %entry ], [ %doubled, %double ], [ %added, %add ], [ %grown, %loop ]
  ret i32 %result
}
