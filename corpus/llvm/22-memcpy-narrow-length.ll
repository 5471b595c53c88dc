; miscompile on aarch64 in @f, pass aarch64-isel: a write in the code from @memcpy
; replay: lockstep verify 22-memcpy-narrow-length.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"
; run: f(0x55400e0000, 0, 0x5540220000)

target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %0, i8 %1, ptr %2) {
  call void @llvm.memcpy.p0.p0.i8(ptr align 16 %0, ptr %2, i8 %1, i1 false)
  ret void
}

declare void @llvm.memcpy.p0.p0.i8(ptr, ptr, i8, i1)
