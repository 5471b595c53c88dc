; miscompile on mips in @f, pass mips-isel: the byte at 0x400e0009
; replay: lockstep verify 22-atomic-max-byte.ll --target mips -O2 --llc "llc-22 '-global-isel=0'"
; run: f(-1, 0x400e0009)

target triple = "mips-unknown-linux-gnu"

define void @f(i8 %0, ptr %1) {
  %3 = atomicrmw max ptr %1, i8 %0 acquire, align 1
  ret void
}
