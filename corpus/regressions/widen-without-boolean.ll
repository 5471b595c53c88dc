; Where only the truth value has an illegal type, no step may widen the operands instead.
; replay: lockstep verify widen-without-boolean.ll --disable-rule widen-boolean

define i32 @f(i32 %a, i32 %b) {
  %less = icmp ult i32 %a, 9
  %least = select i1 %less, i32 %a, i32 %b
  %sum = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %overflow = extractvalue { i32, i1 } %sum, 1
  %r = select i1 %overflow, i32 7, i32 %least
  ret i32 %r
}
