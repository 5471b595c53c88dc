; hang on mipsel in @f, pass legalizer: llc does not finish
; replay: lockstep verify 22-store-of-odd-width.ll --target mipsel -O2 --llc 'llc-22 -global-isel'

define void @f(i7 %x, ptr %p) {
  store i7 %x, ptr %p
  ret void
}
