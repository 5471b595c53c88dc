; Poison, and the bits of an arbitrary value that can still be trusted.

; gives: 0x5 in the bits 0xf
define i8 @masked_freeze() {
  %x = freeze i8 poison
  %high = shl i8 %x, 4
  %r = or i8 %high, 5
  ret i8 %r
}

; gives: 0x0
define i8 @undef_masked_away() {
  %r = and i8 undef, 0
  ret i8 %r
}

; gives: poison
define i8 @poison_is_not_masked_away() {
  %r = and i8 poison, 0
  ret i8 %r
}

; gives: 0x7
define i8 @select_ignores_the_other_side() {
  %r = select i1 true, i8 7, i8 poison
  ret i8 %r
}

; gives: 0x4 in the bits 0xfe
define i8 @select_on_a_choice() {
  %c = freeze i1 undef
  %r = select i1 %c, i8 4, i8 5
  ret i8 %r
}

; gives: poison
define i8 @flag_that_a_choice_may_break() {
  %x = freeze i8 poison
  %r = add nuw i8 %x, 1
  ret i8 %r
}

; gives: 0x0 in the bits 0xe0
define i8 @flag_that_no_choice_breaks() {
  %x = freeze i4 poison
  %y = zext i4 %x to i8
  %r = add nuw i8 %y, 1
  ret i8 %r
}

; gives: {0x1, poison, 0x3}
define { i8, [2 x i8] } @poison_in_one_member() {
  %r = insertvalue { i8, [2 x i8] } { i8 1, [2 x i8] poison }, i8 3, 1, 1
  ret { i8, [2 x i8] } %r
}

; gives: {0x1, any value}
define { i8, i8 } @frozen_aggregate() {
  %s = select i1 false, { i8, i8 } zeroinitializer, { i8, i8 } { i8 1, i8 poison }
  %r = freeze { i8, i8 } %s
  ret { i8, i8 } %r
}

; gives: undefined behaviour: a condition is poison
define void @branch_on_poison() {
  br i1 poison, label %a, label %a
a:
  ret void
}

; gives: a switch depends on an arbitrary choice or on an address in the stack
define void @switch_on_a_choice() {
  %x = freeze i8 poison
  switch i8 %x, label %a [ i8 0, label %a ]
a:
  ret void
}

; gives: whether a division is defined depends on an arbitrary choice or on an address in the stack
define i8 @division_by_a_choice() {
  %x = freeze i8 poison
  %r = udiv i8 1, %x
  ret i8 %r
}

; gives: undefined behaviour: a false assumption
define void @false_assumption() {
  call void @llvm.assume(i1 false)
  ret void
}

; gives: undefined behaviour: unreachable is reached
define void @reaches_unreachable() {
  unreachable
}

; gives: a trap
define void @traps() {
  call void @llvm.trap()
  unreachable
}

; gives: 0x201
define i16 @phis_move_together() {
entry:
  br label %loop
loop:
  %a = phi i8 [ 1, %entry ], [ %b, %loop ]
  %b = phi i8 [ 2, %entry ], [ %a, %loop ]
  %again = icmp eq i8 %a, 1
  br i1 %again, label %loop, label %done
done:
  %x = zext i8 %a to i16
  %y = zext i8 %b to i16
  %high = shl i16 %x, 8
  %r = or i16 %high, %y
  ret i16 %r
}

; gives: the run exceeds the limit on instructions
define void @endless() {
  br label %loop
loop:
  br label %loop
}

; gives: the run exceeds the limit on the depth of calls
define void @bottomless() {
  call void @bottomless()
  ret void
}
