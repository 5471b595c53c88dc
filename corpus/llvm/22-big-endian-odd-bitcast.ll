; miscompile on mips in @f, pass mips-isel: the result
; replay: lockstep verify 22-big-endian-odd-bitcast.ll --target mips -O2 --llc "llc-22 '-global-isel=0'"
; run: f(-1) == 1

target triple = "mips-unknown-linux-gnu"

define i1 @f(i3 %0) {
  %2 = bitcast i3 %0 to <3 x i1>
  %3 = call i1 @llvm.vector.reduce.smax.v3i1(<3 x i1> %2)
  ret i1 %3
}

declare i1 @llvm.vector.reduce.smax.v3i1(<3 x i1>)
