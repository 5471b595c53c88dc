; miscompile on aarch64 in @f: a store that the program does not make
; replay: lockstep verify 22-merged-addition-decides-branch.ll --target aarch64 -O2 --llc 'llc-22 -global-isel'
; run: f(0x40000000, 0x55400a0000)

define void @f(i32 %x, ptr %p) {
  %flagged = add nuw nsw i32 %x, %x
  %plain = add i32 %x, %x
  %wrapped = icmp sle i32 %plain, 0
  br i1 %wrapped, label %skip, label %write

skip:
  ret void

write:
  store i32 %flagged, ptr %p, align 1
  ret void
}
