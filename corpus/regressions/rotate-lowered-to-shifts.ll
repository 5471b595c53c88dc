; Two shifts must not be joined into a rotate whose last lowering is those shifts.
; replay: lockstep verify rotate-lowered-to-shifts.ll --target mips -O2 --disable-rule lower-rotl-to-rotr,lower-rotl-by-constant
; run: f(0x12345678) == 0x34567812

define i32 @f(i32 %x) {
  %up = shl i32 %x, 8
  %down = lshr i32 %x, 24
  %r = or i32 %up, %down
  ret i32 %r
}
