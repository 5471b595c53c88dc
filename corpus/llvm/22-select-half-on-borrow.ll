; crash on aarch64 in @f, pass aarch64-isel: Cannot select: f16 = AArch64ISD::CSEL Constant:i32<3>,
; replay: lockstep verify 22-select-half-on-borrow.ll --target aarch64 -O2 --llc "llc-22 '-global-isel=0'"

define half @f(i32 %x, i32 %y, half %a, half %b) {
  %s = call { i32, i1 } @llvm.usub.with.overflow.i32(i32 %x, i32 %y)
  %c = extractvalue { i32, i1 } %s, 1
  %r = select i1 %c, half %a, half %b
  ret half %r
}

declare { i32, i1 } @llvm.usub.with.overflow.i32(i32, i32)
