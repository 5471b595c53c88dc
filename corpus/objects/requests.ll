; A request is checked, or cannot be observed, or is a gap.
; llc: aarch64 -O2
; expect: gap: zero-call-used-regs
; edit: strict: => strict: | ldr w0, [x0] | ret => wrong: `strict-align`
define i32 @strict(ptr %p) "target-features"="+strict-align" {
  %r = load i32, ptr %p, align 1
  ret i32 %r
}

define i32 @lax(ptr %p) "frame-pointer"="all" "branch-target-enforcement" uwtable {
  %r = load i32, ptr %p, align 1
  ret i32 %r
}

define i32 @wipes(i32 %x) "zero-call-used-regs"="used" {
  ret i32 %x
}
