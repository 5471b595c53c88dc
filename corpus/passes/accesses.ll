; Bytes that make up one value are one access, with a swap in the other byte order.

; compile: --target mipsel --function load_little --stop-after merge-accesses
; check-count 1: G_LOAD
; check-not: G_BSWAP
; compile: --target mips --function load_little --stop-after merge-accesses
; check-count 1: G_LOAD
; check: G_BSWAP
define i32 @load_little(ptr %p) {
  %p1 = getelementptr i8, ptr %p, i32 1
  %p2 = getelementptr i8, ptr %p, i32 2
  %p3 = getelementptr i8, ptr %p, i32 3
  %b0 = load i8, ptr %p
  %b1 = load i8, ptr %p1
  %b2 = load i8, ptr %p2
  %b3 = load i8, ptr %p3
  %w0 = zext i8 %b0 to i32
  %w1 = zext i8 %b1 to i32
  %w2 = zext i8 %b2 to i32
  %w3 = zext i8 %b3 to i32
  %s1 = shl i32 %w1, 8
  %s2 = shl i32 %w2, 16
  %s3 = shl i32 %w3, 24
  %low = or i32 %w0, %s1
  %more = or i32 %low, %s2
  %r = or i32 %more, %s3
  ret i32 %r
}

; compile: --target mips --function store_big --stop-after merge-accesses
; check-count 1: G_STORE
; check-not: G_BSWAP
; compile: --target aarch64 --function store_big --stop-after merge-accesses
; check-count 1: G_STORE
; check: G_BSWAP
define void @store_big(ptr %p, i32 %x) {
  %p1 = getelementptr i8, ptr %p, i32 1
  %down = lshr i32 %x, 8
  %high = trunc i32 %down to i8
  %low = trunc i32 %x to i8
  store i8 %high, ptr %p, align 2
  store i8 %low, ptr %p1
  ret void
}

; A store that may be to the first byte keeps the loads apart.
; compile: --target aarch64 --function disturbed --stop-after merge-accesses
; check-count 2: G_LOAD
define i16 @disturbed(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i32 1
  %b0 = load i8, ptr %p
  store i8 0, ptr %q
  %b1 = load i8, ptr %p1
  %w0 = zext i8 %b0 to i16
  %w1 = zext i8 %b1 to i16
  %s1 = shl i16 %w1, 8
  %r = or i16 %w0, %s1
  ret i16 %r
}

; compile: --target aarch64 --function short --stop-after combine
; check-not: G_MEM
; check-count 4: G_STORE
define void @short(ptr %p, ptr %q, i8 %byte) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 12, i1 false)
  call void @llvm.memset.p0.i64(ptr %q, i8 %byte, i64 6, i1 false)
  ret void
}

; compile: --target aarch64 --function extending --stop-after combine-late
; check: (s64) = G_SEXTLOAD
; check-not: G_SEXT 
define i64 @extending(ptr %p) {
  %half = load i16, ptr %p
  %r = sext i16 %half to i64
  ret i64 %r
}
