; miscompile on aarch64 in @f: the run line's result from the machine code
; replay: lockstep verify 22-exact-division-by-minus-one.ll --target aarch64 -O0 --llc "llc-22 '-global-isel=0'"
; run: f(1) == -1

define i32 @f(i32 %x) {
  %r = sdiv exact i32 %x, -1
  ret i32 %r
}
