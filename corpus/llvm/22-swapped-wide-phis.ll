; crash on mipsel in @f, pass instruction-select: it ended with signal: 11 (SIGSEGV)
; replay: lockstep verify 22-swapped-wide-phis.ll --target mipsel -O2 --llc 'llc-22 -global-isel'

define i64 @f(i64 %x, i64 %y, i1 %c) {
entry:
  br label %loop
loop:
  %a = phi i64 [ %x, %entry ], [ %b, %loop ]
  %b = phi i64 [ %y, %entry ], [ %a, %loop ]
  br i1 %c, label %loop, label %done
done:
  ret i64 %a
}
