; Addressing modes, pairs and tail calls.

; compile: --target aarch64 --emit asm --function offsets
; check: [x0, #32760]
; check: [x0, #-3]
; check-not: add
define i64 @offsets(ptr %p) {
  %a = getelementptr i8, ptr %p, i64 32760
  %b = getelementptr i8, ptr %p, i64 -3
  %x = load i64, ptr %a
  %y = load i64, ptr %b, align 1
  %r = xor i64 %x, %y
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function scaled
; check: ldr w0, [x0, x1, lsl #2]
define i32 @scaled(ptr %p, i64 %i) {
  %a = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %a
  ret i32 %x
}

; compile: --target aarch64 --emit asm --function extended
; check: ldrsh x0, [x0, w1, sxtw #1]
define i64 @extended(ptr %p, i32 %i) {
  %a = getelementptr i16, ptr %p, i32 %i
  %x = load i16, ptr %a
  %r = sext i16 %x to i64
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function swap
; check: ldp
; check: stp
; check-not: ldr
; check-not: str
define void @swap(ptr %p) {
  %q = getelementptr i64, ptr %p, i64 1
  %x = load i64, ptr %p
  %y = load i64, ptr %q
  store i64 %x, ptr %q
  store i64 %y, ptr %p
  ret void
}

; A load does not move across a store that may overlap it.
; compile: --target aarch64 --emit asm --function store_between
; check: ldr
; check: str
; check: ldr
; check-not: ldp
define i64 @store_between(ptr %p, ptr %other) {
  %q = getelementptr i64, ptr %p, i64 1
  %x = load i64, ptr %p
  store i64 0, ptr %other
  %y = load i64, ptr %q
  %r = add i64 %x, %y
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function volatile
; check-count 2: ldr
; check-not: ldp
define i64 @volatile(ptr %p) {
  %q = getelementptr i64, ptr %p, i64 1
  %x = load volatile i64, ptr %p
  %y = load volatile i64, ptr %q
  %r = add i64 %x, %y
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function copy_string
; check: , #1]!
; check: ], #1
; check-not: add
define void @copy_string(ptr %to, ptr %from) {
entry:
  br label %loop
loop:
  %d = phi ptr [ %to, %entry ], [ %d.next, %loop ]
  %s = phi ptr [ %from, %entry ], [ %s.next, %loop ]
  %s.next = getelementptr i8, ptr %s, i64 1
  %d.next = getelementptr i8, ptr %d, i64 1
  %byte = load i8, ptr %s.next
  store i8 %byte, ptr %d
  %c = icmp eq i8 %byte, 0
  br i1 %c, label %done, label %loop
done:
  ret void
}

; compile: --target aarch64 --emit asm --function tail
; check: br x
; check-not: ret
; check-not: sp
define i32 @tail(ptr %f, i32 %a) {
  %r = call i32 %f(i32 %a)
  ret i32 %r
}

; The callee may use the slot.
; compile: --target aarch64 --emit asm --function not_tail
; check: blr
; check: ret
define i32 @not_tail(ptr %f) {
  %slot = alloca i32
  %r = call i32 %f(ptr %slot)
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function scaled_sizes
; check-count 5: , lsl #
; check-not: add
define void @scaled_sizes(ptr %p, i64 %i, i64 %j) {
  %a = getelementptr i16, ptr %p, i64 %i
  %b = getelementptr i16, ptr %p, i64 %j
  %c = getelementptr i32, ptr %p, i64 %i
  %d = getelementptr i32, ptr %p, i64 %j
  %e = getelementptr i64, ptr %p, i64 %i
  %x = load i16, ptr %a
  %y = load i16, ptr %b
  %z = load i32, ptr %c
  %wx = zext i16 %x to i32
  %wy = sext i16 %y to i32
  %wz = sext i32 %z to i64
  %sum = xor i32 %wx, %wy
  store i32 %sum, ptr %d
  store i64 %wz, ptr %e
  ret void
}
