; unsound-step on mips in @f, pass combine, rule halve: a value differs
; replay: lockstep verify miscompile-9c2be9931e.min.ll --target mips -O2 --seed 25682
; run: f(-1) == 0

target triple = "mips-unknown-linux-gnu"

define i32 @f(i32 %0) {
  %2 = sdiv i32 %0, 2
  ret i32 %2
}
