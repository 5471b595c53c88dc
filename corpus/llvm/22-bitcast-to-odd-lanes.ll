; crash on aarch64 in @f, pass legalizer: it ended with signal: 11 (SIGSEGV)
; replay: lockstep verify 22-bitcast-to-odd-lanes.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'

define void @f(ptr %p) {
  %v = load <3 x i32>, ptr %p
  %r = bitcast <3 x i32> %v to <4 x i24>
  %e = extractelement <4 x i24> %r, i32 1
  store i24 %e, ptr %p
  ret void
}
