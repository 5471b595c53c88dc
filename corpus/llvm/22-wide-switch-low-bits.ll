; miscompile on aarch64 in @f: the run line's result from the machine code
; replay: lockstep verify 22-wide-switch-low-bits.ll --target aarch64 -O0 --llc 'llc-22 -global-isel'
; run: f(0x10000000000000003) == 404

define i32 @f(i128 %key) {
  switch i128 %key, label %other [
    i128 0, label %c0
    i128 1, label %c1
    i128 2, label %c2
    i128 3, label %c3
    i128 5, label %c0
    i128 6, label %c1
    i128 8, label %c2
    i128 9, label %c3
    i128 14, label %c0
    i128 15, label %c1
  ]
c0:
  ret i32 10
c1:
  ret i32 11
c2:
  ret i32 14
c3:
  ret i32 19
other:
  ret i32 404
}
