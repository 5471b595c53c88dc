; miscompile on aarch64 in @f, pass instruction-select: the byte at 0x5540014b91
; replay: lockstep verify 14-atomic-store-of-half.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'
; run: f(0x5540014b90, 0x3c00)

target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %0, half %1) {
  store atomic half %1, ptr %0 release, align 2
  ret void
}
