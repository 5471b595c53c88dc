; The stack protector of each function in a run is tried. Here only the caller can be run by itself.
; llc: aarch64 -O2
; edit: b.ne .LBB1_2 => nop => gap: the stack protector at
; expect: @inner was not run
define i32 @outer(i32 %x) sspreq {
  %r = call i32 @inner(i32 %x, i32 19088743)
  %s = add i32 %r, 1
  ret i32 %s
}

define i32 @inner(i32 %x, i32 %key) sspreq noinline {
  %hash = mul i32 %key, %key
  %is_key = icmp eq i32 %hash, 3673862001
  call void @llvm.assume(i1 %is_key)
  ret i32 %x
}
