; unsound-step on aarch64 in @f, pass aarch64-prelegalizer-combiner: a value differs
; replay: lockstep verify 22-wide-integer-through-pointer.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'
; run: f(-1) == 0xffffffffffffffff

define i128 @f(i99 %x) {
  %p = inttoptr i99 %x to ptr
  %r = ptrtoint ptr %p to i128
  ret i128 %r
}
