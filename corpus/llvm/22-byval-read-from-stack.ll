; miscompile on mipsel in @f, pass instruction-select: the result
; replay: lockstep verify 22-byval-read-from-stack.ll --target mipsel -O2 --llc 'llc-22 -global-isel'
; run: f(0x4001bfd0) == 0x3fe000000000002d

target triple = "mipsel-unknown-linux-gnu"

define double @f(ptr byval([40 x i8]) align 4 %0) {
  %2 = load double, ptr %0, align 4
  ret double %2
}
