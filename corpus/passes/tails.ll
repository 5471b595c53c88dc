; Blocks that end alike keep one copy of their end.

declare void @report(i32, i32, i32)
declare i32 @other()

; compile: --target aarch64 --emit asm
; check-count 1: w2, #2
define i32 @same_end(i1 %which, i32 %a) {
  br i1 %which, label %left, label %right
left:
  call void @report(i32 %a, i32 1, i32 2)
  br label %join
right:
  %b = call i32 @other()
  call void @report(i32 %b, i32 1, i32 2)
  br label %join
join:
  %c = call i32 @other()
  %d = add i32 %c, 1
  ret i32 %d
}
