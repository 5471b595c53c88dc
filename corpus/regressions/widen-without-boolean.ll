; A compare and a select whose only illegal type is the truth value must not be widened for ever.
; replay: lockstep verify widen-without-boolean.ll --disable-rule widen-boolean

define i32 @f(i32 %a, i32 %b) {
  %less = icmp ult i32 %a, 9
  %r = select i1 %less, i32 %a, i32 %b
  ret i32 %r
}
