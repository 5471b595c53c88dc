; miscompile on aarch64 in @f, pass aarch64-isel: the result
; replay: lockstep verify 22-vector-overflow-bitcast.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"
; run: f(0, 0x100000000000000000) == 0

target triple = "aarch64-unknown-linux-gnu"

define i8 @f(<8 x i16> %0, <8 x i16> %1) {
  %3 = call { <8 x i16>, <8 x i1> } @llvm.uadd.with.overflow.v8i16(<8 x i16> %0, <8 x i16> %1)
  %4 = extractvalue { <8 x i16>, <8 x i1> } %3, 1
  %5 = bitcast <8 x i1> %4 to i8
  ret i8 %5
}

declare { <8 x i16>, <8 x i1> } @llvm.uadd.with.overflow.v8i16(<8 x i16>, <8 x i16>)
