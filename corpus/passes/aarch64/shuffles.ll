; A chain of shuffles becomes one table lookup, with its mask from the constant pool.

; compile: --target aarch64 --function chain --stop-after combine-late
; check-count 1: G_TABLE_LOOKUP
; check-count 1: G_POOL_LOAD
; compile: --target aarch64 --function chain --emit asm
; check-count 1: tbl
; check: str q
define void @chain(ptr %to, ptr %from) {
  %v = load <16 x i8>, ptr %from, align 1
  %reversed = shufflevector <16 x i8> %v, <16 x i8> poison,
    <16 x i32> <i32 15, i32 14, i32 13, i32 12, i32 11, i32 10, i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  %mixed = shufflevector <16 x i8> %reversed, <16 x i8> %v,
    <16 x i32> <i32 0, i32 16, i32 1, i32 17, i32 2, i32 18, i32 3, i32 19, i32 4, i32 20, i32 5, i32 21, i32 6, i32 22, i32 7, i32 23>
  %turned = shufflevector <16 x i8> %mixed, <16 x i8> poison,
    <16 x i32> <i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 0, i32 1, i32 2>
  store <16 x i8> %turned, ptr %to, align 1
  ret void
}

; compile: --target aarch64 --function two --emit asm
; check: tbl
; check: tbx
define <16 x i8> @two(<16 x i8> %a, <16 x i8> %b) {
  %r = shufflevector <16 x i8> %a, <16 x i8> %b,
    <16 x i32> <i32 0, i32 31, i32 poison, i32 17, i32 2, i32 18, i32 3, i32 19, i32 4, i32 20, i32 5, i32 21, i32 6, i32 22, i32 7, i32 23>
  ret <16 x i8> %r
}
