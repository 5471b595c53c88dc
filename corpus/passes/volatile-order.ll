; A volatile access need not return, so no load moves up across one.

; compile: --target aarch64 --emit asm --function not_paired
; check-not: ldp
define i64 @not_paired(ptr %p, ptr %device) {
  %a = load i64, ptr %p
  %v = load volatile i64, ptr %device
  %q = getelementptr i8, ptr %p, i64 8
  %b = load i64, ptr %q
  %sum = add i64 %a, %b
  %r = add i64 %sum, %v
  ret i64 %r
}
