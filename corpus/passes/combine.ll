; Generic combines.

; compile: --target mips --function reassociate --stop-after combine
; check: G_CONSTANT i32 5
; check-count 1: G_ADD
define i32 @reassociate(i32 %x) {
  %a = add i32 %x, 2
  %r = add i32 %a, 3
  ret i32 %r
}

; compile: --target mips --function common --stop-after combine
; check-count 1: G_ADD
; check: nsw G_ADD
; check-not: nuw
define i32 @common(i32 %x, i32 %y) {
  %a = add nuw nsw i32 %x, %y
  %b = add nsw i32 %y, %x
  %r = mul i32 %a, %b
  ret i32 %r
}

; compile: --target mips --function demanded --stop-after combine
; check-not: G_OR
define i32 @demanded(i32 %x, i32 %y) {
  %set = or i32 %x, 65536
  %sum = add i32 %set, %y
  %r = and i32 %sum, 255
  ret i32 %r
}

; A rule that asked for known bits is tried again when a change several instructions away, here
; behind a phi, gives it them.
; compile: --target mips --function revisit --stop-after combine
; check-count 1: G_AND
define i32 @revisit(i32 %x, i32 %n) {
entry:
  br label %loop
loop:
  %v = phi i32 [ 0, %entry ], [ %next, %loop ]
  %masked = and i32 %v, 255
  %sum = add i32 %masked, %x
  %width = add i32 200, 56
  %next = urem i32 %sum, %width
  %more = icmp ult i32 %sum, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum
}

; compile: --target aarch64 --function constant_branch --stop-after fold-branches
; check-not: G_BRCOND
; check-not: G_MUL
define i32 @constant_branch(i32 %x) {
entry:
  %same = icmp eq i32 %x, %x
  br i1 %same, label %done, label %never
never:
  %square = mul i32 %x, %x
  br label %done
done:
  %r = phi i32 [ %x, %entry ], [ %square, %never ]
  ret i32 %r
}

; A constant of four halfwords is built once.
; compile: --target aarch64 --function dear_constant --emit asm
; check-count 3: movk
define i64 @dear_constant(i64 %x, i1 %c) {
entry:
  br i1 %c, label %product, label %sum
product:
  %p = mul i64 %x, -7046029288634856825
  ret i64 %p
sum:
  %s = add i64 %x, -7046029288634856825
  ret i64 %s
}
