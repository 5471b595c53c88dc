; crash on mipsel in @f: it ended with signal: 11 (SIGSEGV)
; replay: lockstep verify 22-phi-of-cast-double.ll --target mipsel -O2 --llc 'llc-22 -global-isel'

define i64 @f(i64 %x, double %y, i1 %enter, i1 %again) {
entry:
  br i1 %enter, label %loop, label %exit

loop:
  %d = phi double [ %y, %entry ], [ 0.0, %loop ]
  %bits = bitcast double %d to i64
  br i1 %again, label %loop, label %exit

exit:
  %r = phi i64 [ %x, %entry ], [ %bits, %loop ]
  ret i64 %r
}
