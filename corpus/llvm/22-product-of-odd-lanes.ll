; miscompile on aarch64 in @f: the result
; replay: lockstep verify 22-product-of-odd-lanes.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"
; run: f(-1) == -1

define i39 @f(i195 %x) {
  %lanes = bitcast i195 %x to <5 x i39>
  %r = call i39 @llvm.vector.reduce.mul.v5i39(<5 x i39> %lanes)
  ret i39 %r
}

declare i39 @llvm.vector.reduce.mul.v5i39(<5 x i39>)
