; abi on mipsel in @f: the caller's stack
; replay: lockstep verify 22-byval-written-to-stack.ll --target mipsel -O2 --llc 'llc-22 -global-isel'
; run: f(0x4001a530, 0)

define void @f(ptr byval([7 x i8]) align 4 %p, i8 %x) {
  store i8 %x, ptr %p, align 4
  ret void
}
