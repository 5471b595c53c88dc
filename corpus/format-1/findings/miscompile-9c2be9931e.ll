; miscompile on mips in @f: the result
; replay: lockstep verify findings/miscompile-9c2be9931e.ll --target mips -O2 --rules wrong.rules --seed 25682
; run: f(0xc82e52f5) == 0xf20b94be

target triple = "mips-unknown-linux-gnu"

define zeroext i32 @f(i32 %0) {
  %2 = sdiv i32 %0, 2
  %3 = sdiv i32 %2, 2
  ret i32 %3
}
