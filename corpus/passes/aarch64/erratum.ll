; Only a product with an addend is kept away from the access before it.

target triple = "aarch64-unknown-linux-gnu"

; compile: --target aarch64 --emit asm --function erratum
; check: ldr x
; check: nop
; check: madd x
; check-count 1: nop
define i64 @erratum(ptr %p, i64 %a, i64 %b) "target-features"="+fix-cortex-a53-835769" {
  %x = load volatile i64, ptr %p
  %product = mul i64 %a, %b
  %sum = add i64 %product, %x
  %y = load volatile i64, ptr %p
  %plain = mul i64 %sum, %y
  ret i64 %plain
}
