; miscompile on mipsel in @f: a read in the code from @f+0x0
; replay: lockstep verify 22-unaligned-load-widened.ll --target mipsel -O2 --llc 'llc-22 -global-isel'
; run: f(0x4001d76d) == 8

define i16 @f(ptr %p) {
  %r = load i16, ptr %p, align 1
  ret i16 %r
}
