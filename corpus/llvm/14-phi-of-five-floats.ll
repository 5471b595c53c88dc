; crash on aarch64 in @f, pass aarch64 assembly printer: Not supported instr: <MCInst 0 <MCOperand Reg:187> <MCOperand Reg:196> <MCOperand Expr:(.LBB0_1)> <MCOperand Reg:197> <MCOperand Expr:(.LBB0_2)>>
; replay: lockstep verify 14-phi-of-five-floats.ll --target aarch64 -O0 --llc 'llc-14 -global-isel'

target triple = "aarch64-unknown-linux-gnu"

define i8 @f(i1 %0, ptr %1, i8 %2, i8 %3, <5 x float> %4, <5 x float> %5) {
  br i1 %0, label %8, label %7

7:
  br label %9

8:
  br label %9

9:
  %10 = phi <5 x float> [ %5, %7 ], [ %4, %8 ]
  %11 = phi i8 [ %3, %7 ], [ %2, %8 ]
  store <5 x float> %10, ptr %1, align 8
  ret i8 %11
}
