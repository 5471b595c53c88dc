; Blocks, and conditions on AArch64, which tests bit 0.
; llc: -mtriple=aarch64-linux-gnu
; proved | | G_BRCOND %7 => G_BRCOND %10
; undecided | the same way | G_BRCOND %7(s32) => %20:_(s32) = G_SHL %7, %9\n    G_BRCOND %20
; proved | | bb.1 => bb.7 | bb.2 => bb.1 | bb.3 => bb.0
; undecided | list of successors | %bb.2(0x40000000), %bb.3(0x40000000) => %bb.2(0x80000000)
; undecided | `landing-pad` | bb.2.then: => bb.2.then (landing-pad):
; refuted | | G_BRCOND %7(s32), %bb.3 => G_BRCOND %7(s32), %bb.2 | G_BR %bb.2 => G_BR %bb.3
define i32 @f(i32 %x, i32 %y) {
  %odd = trunc i32 %x to i1
  br i1 %odd, label %then, label %join
then:
  %quotient = udiv i32 %x, %y
  br label %join
join:
  %r = phi i32 [ %quotient, %then ], [ %y, %0 ]
  ret i32 %r
}
