; Broken control flow and SSA form.

define i32 @f(i32 %a, ptr %p, i1 %c) {
  br i1 %c, label %l, label %j
l:
  %x = add i32 %a, 1
  br label %j
j:
  ret i32 %x
;         ^ error: `%x` is used where its definition does not dominate
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  %x = add i32 1, %x
;                 ^ error: `%x` is used where its definition does not dominate
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
entry:
  br i1 %c, label %l, label %j
l:
  %x = add i32 %a, 1
  br label %j
j:
  %y = phi i32 [ %x, %entry ], [ 0, %l ]
;                ^ error: `%x` is used where its definition does not dominate
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  br label %j
dead:
  %x = add i32 1, 1
  br label %j
j:
  ret i32 %x
;         ^ error: `%x` is used where its definition does not dominate
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
entry:
  br i1 %c, label %l, label %j
l:
  %x = add i32 %a, 1
  br label %j
j:
  %y = phi i32 [ %x, %l ]
;      ^ error: a phi needs one value for each edge into its block: it has 1, for 2 edges
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
entry:
  br i1 %c, label %l, label %j
l:
  %x = add i32 %a, 1
  br label %j
j:
  %y = phi i32 [ %x, %l ], [ 0, %j ]
;                               ^ error: `%j` is not a predecessor of this block
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
entry:
  br i1 %c, label %j, label %j
j:
  %y = phi i32 [ 0, %entry ], [ 1, %entry ]
;                   ^ error: `%entry` has two different values in this phi
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
entry:
  br i1 %c, label %l, label %j
l:
  %x = add i32 %a, 1
  br label %j
j:
  %z = add i32 1, 1
  %y = phi i32 [ %x, %l ], [ 0, %entry ]
;      ^ error: phis come before all other instructions of their block
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
entry:
  br label %entry
;          ^ error: `%entry` is the entry block, which nothing may branch to
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  switch i32 %a, label %j [
    i32 -1, label %j
    i32 4294967295, label %j
;       ^ error: `4294967295` is a case of this switch already
  ]
j:
  ret i32 0
}

; =====

define i32 @f(i32 %a, ptr %p, i1 %c) {
  switch i32 %a, label %j [ i8 1, label %j ]
;                           ^ error: a case must be an integer of the key's type, i32
j:
  ret i32 0
}
