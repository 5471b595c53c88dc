; A float and an integer with the same bits are different constants, in different registers.
; replay: lockstep verify float-and-integer-constant.ll --target aarch64 -O2
; run: f(1.0, 0) == 1.0
; run: f(1.0, 0x8000000000000000) == 0xde0f3be3aa20c2df

define double @f(double %x, i64 %n) {
  %below = icmp sgt i64 u0xDE0F3BE3AA20C2DF, %n
  %r = select i1 %below, double 0xDE0F3BE3AA20C2DF, double %x
  ret double %r
}
