; Intrinsics, and a shift by a masked amount.
; kinds: ir mir:aarch64 object
define i32 @f(i32 noundef %a, i32 noundef %b) {
  %amount = and i32 %b, 31
  %shifted = lshr i32 %a, %amount
  %zeros = call i32 @llvm.ctlz.i32(i32 %shifted, i1 false)
  %turned = call i32 @llvm.fshl.i32(i32 %a, i32 %a, i32 7)
  %swapped = call i32 @llvm.bswap.i32(i32 %b)
  %most = call i32 @llvm.umax.i32(i32 %turned, i32 %swapped)
  %r = xor i32 %most, %zeros
  ret i32 %r
}

declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare i32 @llvm.bswap.i32(i32)
declare i32 @llvm.umax.i32(i32, i32)
