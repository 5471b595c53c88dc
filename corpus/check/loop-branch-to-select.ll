; The branch rules out the poison that the select would pass on.
; expect: proved
define i8 @src(ptr noundef %p, i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %latch]
  %most = phi i8 [0, %entry], [%new, %latch]
  %more = icmp ne i8 %i, %n
  br i1 %more, label %body, label %exit
body:
  %q = getelementptr i8, ptr %p, i8 %i
  %v = load i8, ptr %q
  %w = add nsw i8 %v, 1
  %above = icmp sgt i8 %w, %most
  br i1 %above, label %take, label %latch
take:
  br label %latch
latch:
  %new = phi i8 [%w, %take], [%most, %body]
  %next = add i8 %i, 1
  br label %loop
exit:
  ret i8 %most
}
define i8 @tgt(ptr noundef %p, i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %body]
  %most = phi i8 [0, %entry], [%new, %body]
  %more = icmp ne i8 %i, %n
  br i1 %more, label %body, label %exit
body:
  %q = getelementptr i8, ptr %p, i8 %i
  %v = load i8, ptr %q
  %w = add nsw i8 %v, 1
  %above = icmp sgt i8 %w, %most
  %new = select i1 %above, i8 %w, i8 %most
  %next = add i8 %i, 1
  br label %loop
exit:
  ret i8 %most
}
