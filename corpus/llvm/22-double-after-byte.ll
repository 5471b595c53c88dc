; miscompile on mipsel in @f: argument 2 of the call to @g
; replay: lockstep verify 22-double-after-byte.ll --target mipsel -O2 --llc 'llc-22 -global-isel'
; run: f(0, 0, 0, 0)

declare double @g(i8, double)

define void @f(i3 %a, i1 %b, i8 %x, double %y) {
  %r = call double @g(i8 %x, double %y)
  ret void
}
