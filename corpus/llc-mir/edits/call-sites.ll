; What a call promises of its own result.
; llc: -mtriple=aarch64-linux-gnu
; undecided | not shown to be the same | $w0 = COPY %0(s32) => %30:_(s32) = G_SEXT_INREG %0, 8\n    $w0 = COPY %30
; refuted | | $w0 = COPY %0(s32) => %30:_(s32) = G_SEXT_INREG %0, 4\n    $w0 = COPY %30
declare i32 @g()
define i32 @f() {
  %r = call range(i32 0, 100) i32 @g()
  ret i32 %r
}
