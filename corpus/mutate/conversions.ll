; Floats made of integers.
; kinds: ir mir:aarch64 object
define i32 @f(i32 noundef %a, i32 noundef %b) {
  %x = sitofp i32 %a to float
  %y = bitcast i32 %b to float
  %scaled = fmul float %x, 0.5
  %sum = fadd float %scaled, 1.0
  %less = fcmp olt float %sum, %y
  %bits = bitcast float %sum to i32
  %r = select i1 %less, i32 %b, i32 %bits
  ret i32 %r
}
