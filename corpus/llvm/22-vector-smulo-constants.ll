; miscompile on aarch64 in @f, pass instruction-select: the byte at 0x55401a0000
; replay: lockstep verify 22-vector-smulo-constants.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'
; run: f(0x55401a0000)

target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %0) {
  %2 = call { <3 x i64>, <3 x i1> } @llvm.smul.with.overflow.v3i64(<3 x i64> <i64 -1, i64 0, i64 0>, <3 x i64> <i64 32768, i64 0, i64 0>)
  %3 = extractvalue { <3 x i64>, <3 x i1> } %2, 1
  store <3 x i1> %3, ptr %0, align 1
  ret void
}

declare { <3 x i64>, <3 x i1> } @llvm.smul.with.overflow.v3i64(<3 x i64>, <3 x i64>)
