; miscompile on aarch64 in @f: the byte at 0x5540120001
; replay: lockstep verify 22-store-of-odd-lanes.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'
; run: f(0x5540120000)

define void @f(ptr %p) {
  store <2 x i6> <i6 0, i6 8>, ptr %p, align 2
  ret void
}
