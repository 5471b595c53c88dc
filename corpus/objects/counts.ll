; A plain access of the IR explains one access to volatile or atomic bytes, and no more.
; llc: aarch64 -O0
; llc: aarch64 -O2
; edit: reads: => reads: | ldr wzr, [x0] => gap: read more often
; edit: writes: => writes: | str w1, [x0] => gap: written more often
; edit: beside: => beside: | ldr wzr, [x0] => gap: read more often
; edit: atomic: => atomic: | ldr wzr, [x0] => gap: read more often
; llc: mips -O2
; edit: reads: => reads: | lw $8, 0($4) => gap: read more often
; llc: mipsel -O2
declare void @outside()

define i32 @reads(ptr %p) {
  %a = load i32, ptr %p
  call void @outside()
  %b = load volatile i32, ptr %p
  %r = sub i32 %a, %b
  ret i32 %r
}

define void @writes(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  call void @outside()
  store volatile i32 %x, ptr %p
  ret void
}

define i32 @beside(ptr align 16 %p) {
  %q = getelementptr i32, ptr %p, i32 1
  %a = load volatile i32, ptr %p
  %b = load i32, ptr %q
  ret i32 %b
}

define i32 @atomic(ptr %p) {
  %a = load i32, ptr %p
  call void @outside()
  %b = load atomic i32, ptr %p monotonic, align 4
  %r = sub i32 %a, %b
  ret i32 %r
}

define i32 @unaligned(ptr %p, i32 %x) {
  %a = load i32, ptr %p, align 1
  store volatile i32 %x, ptr %p
  call void @outside()
  store i32 %a, ptr %p, align 1
  %b = load volatile i32, ptr %p
  ret i32 %b
}
