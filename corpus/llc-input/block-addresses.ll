; A table of block addresses is no fault, and keeps no other function from being run.
; verify: --target aarch64 --llc llc-22 --function other
; exits: 0
@targets = constant [2 x ptr] [ptr blockaddress(@jump, %a), ptr blockaddress(@jump, %b)]

define i32 @jump(i1 %which) {
  %index = zext i1 %which to i64
  %at = getelementptr ptr, ptr @targets, i64 %index
  %to = load ptr, ptr %at
  indirectbr ptr %to, [label %a, label %b]
a:
  ret i32 1
b:
  ret i32 2
}

define i32 @other(i32 %x) {
  ret i32 %x
}
