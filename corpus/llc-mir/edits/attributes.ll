; What the IR promises of arguments and results, and the linker's name for a callee.
; llc: -mtriple=aarch64-linux-gnu
; undecided | not shown to be the same | $w0 = COPY %2(s32) => %30:_(s32) = G_SEXT_INREG %2, 8\n    $w0 = COPY %30
; refuted | | $w0 = COPY %2(s32) => %30:_(s32) = G_SEXT_INREG %2, 4\n    $w0 = COPY %30
; undecided | not shown to be the same | $w0 = COPY %3(s32) => %30:_(s32) = G_SEXT_INREG %3, 8\n    $w0 = COPY %30
; refuted | | $w0 = COPY %3(s32) => %30:_(s32) = G_SEXT_INREG %3, 4\n    $w0 = COPY %30
; undecided | not shown to be the same | BL @g => BL &g
; undecided | such a name | BL @g => BL @"%external.g"
define private range(i32 0, 100) i32 @g(i32 %x) {
  ret i32 1
}
define i32 @f(double %d, ptr %p, i32 range(i32 0, 100) %x) {
  %r = call i32 @g(i32 %x)
  ret i32 %r
}
