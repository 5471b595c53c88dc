; crash on aarch64 in @f, pass verify: Broken function found, compilation aborted!
; replay: lockstep verify 14-promoted-bitcast.ll --target aarch64 -O2 --llc 'llc-14 -global-isel'

target triple = "aarch64-unknown-linux-gnu"

define void @f(i8 signext %0) {
  %2 = bitcast i8 %0 to i8
  %3 = icmp ule i8 %0, %2
  %4 = select i1 %3, i8 %0, i8 poison
  ret void
}
