; Compares that other instructions make unnecessary, and the users of their flags.

; A subtraction's own flags say whether its result is zero or negative.
; compile: --target aarch64 --emit asm --function sub_equal
; check: subs w
; check: csel
; check-not: cmp
define i32 @sub_equal(i32 %a, i32 %b, i32 %x) {
  %d = sub i32 %a, %b
  %c = icmp eq i32 %d, 0
  %r = select i1 %c, i32 %x, i32 %d
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function sub_negative
; check: subs w
; check: , mi
; check-not: cmp
define i32 @sub_negative(i32 %a, i32 %b, i32 %x) {
  %d = sub i32 %a, %b
  %c = icmp slt i32 %d, 0
  %r = select i1 %c, i32 %x, i32 %d
  ret i32 %r
}

; They do not say whether it is positive: the subtraction may have overflowed.
; compile: --target aarch64 --emit asm --function sub_positive
; check: sub w
; check: cmp w
; check-not: subs
define i32 @sub_positive(i32 %a, i32 %b, i32 %x) {
  %d = sub i32 %a, %b
  %c = icmp sgt i32 %d, 0
  %r = select i1 %c, i32 %x, i32 %d
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function sub_and_compare
; check: subs x
; check-not: cmp
define i64 @sub_and_compare(i64 %a, i64 %b, i64 %x) {
  %c = icmp ult i64 %a, %b
  %d = sub i64 %a, %b
  %r = select i1 %c, i64 %x, i64 %d
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function and_zero
; check: tst w
; check-not: cmp
define i1 @and_zero(i32 %a, i32 %b) {
  %m = and i32 %a, %b
  %c = icmp ne i32 %m, 0
  ret i1 %c
}

; With no combiner before it, the peephole pass finds that nothing reads the flags.
; compile: --target aarch64 --run-pass peephole --function dead_flags
; check: = ADD %
; check-not: ADDS
define i64 @dead_flags(i64 %a, i64 %b) {
  %x = call { i64, i1 } @llvm.sadd.with.overflow(i64 %a, i64 %b)
  %r = extractvalue { i64, i1 } %x, 0
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function zero
; check: z x0
; check-not: cmp
define void @zero(i64 %a, ptr %p) {
  %c = icmp eq i64 %a, 0
  br i1 %c, label %yes, label %no
yes:
  store volatile i32 0, ptr %p
  ret void
no:
  ret void
}

; compile: --target aarch64 --emit asm --function bit
; check: z x0, #40
; check-not: and
define void @bit(i64 %a, ptr %p) {
  %m = and i64 %a, 1099511627776
  %c = icmp ne i64 %m, 0
  br i1 %c, label %yes, label %no
yes:
  store volatile i32 0, ptr %p
  ret void
no:
  ret void
}

; compile: --target aarch64 --emit asm --function sign
; check: z w0, #31
; check-not: cmp
define void @sign(i32 %a, ptr %p) {
  %c = icmp sgt i32 %a, -1
  br i1 %c, label %yes, label %no
yes:
  store volatile i32 0, ptr %p
  ret void
no:
  ret void
}

; 65535 is no immediate, but 65536 is.
; compile: --target aarch64 --emit asm --function adjusted
; check: cmp w0, #65536
define void @adjusted(i32 %a, ptr %p) {
  %c = icmp sgt i32 %a, 65535
  br i1 %c, label %yes, label %no
yes:
  store volatile i32 0, ptr %p
  ret void
no:
  ret void
}

; compile: --target aarch64 --emit asm --function three_conditions
; check-count 2: ccmp
; check-not: cset
define void @three_conditions(i32 %a, ptr %p, i32 %b, i32 %d) {
  %x = icmp slt i32 %a, %b
  %y = icmp eq i32 %d, 7
  %z = icmp ugt i32 %a, %d
  %both = and i1 %x, %y
  %c = or i1 %both, %z
  br i1 %c, label %yes, label %no
yes:
  store volatile i32 0, ptr %p
  ret void
no:
  ret void
}

; compile: --target aarch64 --emit asm --function increment
; check: csinc
; check-not: add
define i32 @increment(i32 %a, i32 %b, i32 %x) {
  %c = icmp ult i32 %a, %b
  %n = add i32 %x, 1
  %r = select i1 %c, i32 %n, i32 %b
  ret i32 %r
}

; compile: --target aarch64 --emit asm --function negate
; check: cmp x0
; check: csneg
define i64 @negate(i64 %a) {
  %r = call i64 @llvm.abs(i64 %a, i1 false)
  ret i64 %r
}

; A compare is made again after a call, and never kept in a general register.
; compile: --target aarch64 --emit asm --function across_call
; check: blr
; check: cmp w
; check: csel
; check-not: mrs
define i32 @across_call(i32 %a, i32 %b, ptr %f) {
  %c = icmp ult i32 %a, %b
  call void %f()
  %r = select i1 %c, i32 7, i32 %b
  ret i32 %r
}

; The end of a long chain is kept.
; compile: --target aarch64 --emit asm --function long_chain
; check-count 7: sbcs
; check: mrs
; check: blr
; check: msr
define i64 @long_chain(i512 %a, i512 %b, ptr %f, i64 %x) {
  %c = icmp ult i512 %a, %b
  call void %f()
  %r = select i1 %c, i64 7, i64 %x
  ret i64 %r
}

; compile: --target aarch64 --emit asm --function bounds
; check-count 3: #8192
; check-count 1: #4096
; check-not: movz
define i32 @bounds(i32 %a, i32 %b, i32 %d) {
  %w = icmp ule i32 %a, 8191
  %x = icmp sle i32 %b, 8191
  %y = icmp uge i32 %d, 8193
  %z = icmp sge i32 %b, 4097
  %p = select i1 %w, i32 %b, i32 %d
  %q = select i1 %x, i32 %p, i32 %a
  %r = select i1 %y, i32 %q, i32 %b
  %s = select i1 %z, i32 %r, i32 %d
  ret i32 %s
}
