; Flags, freeze, undef and conditions.
; llc: -mtriple=aarch64-linux-gnu
; undecided | a new `ninf` | nnan G_FADD => nnan ninf G_FADD
; undecided | a new `nnan` | = G_FMUL => = nnan G_FMUL
; undecided | not shown to be the same | = G_FMUL => = contract G_FMUL
; undecided | the flag `saturating` | = G_FMUL => = saturating G_FMUL
; undecided | not shown to be the same | = G_PTR_ADD => = inbounds G_PTR_ADD
; undecided | not shown to be the same | = G_PTR_ADD => = nusw G_PTR_ADD
; undecided | not shown to be the same | G_FREEZE %10 => COPY %10
; undecided | not shown to be the same | G_FREEZE %13 => COPY %13
; undecided | not shown to be the same | %15:_(s32) = G_SELECT %18(s32) => %30:_(s32) = G_SHL %18, %16\n    %15:_(s32) = G_SELECT %30(s32)
; undecided | not shown to be the same | $w3 = COPY %15(s32) => %30:_(s32) = G_SUB %13, %13\n    %31:_(s32) = G_ADD %15, %30\n    $w3 = COPY %31
; proved | | $w3 = COPY %15(s32) => %30:_(s32) = G_SUB %12, %12\n    %31:_(s32) = G_ADD %15, %30\n    $w3 = COPY %31
; proved | | G_FREEZE %13 => G_CONSTANT i32 4
; proved | | nnan G_FADD => G_FADD
declare void @g(float, float, ptr, i32, i32, i32)
define void @f(float %a, float %b, ptr %p, i64 %i, i32 %x, i32 %y) {
  %sum = fadd nnan float %a, %b
  %product = fmul float %a, %b
  %at = getelementptr i8, ptr %p, i64 %i
  %loaded = load i32, ptr %p
  %fixed = freeze i32 %loaded
  %any = freeze i32 undef
  %less = icmp ult i32 %x, %y
  %least = select i1 %less, i32 %x, i32 9
  call void @g(float %sum, float %product, ptr %at, i32 %fixed, i32 %any, i32 %least)
  ret void
}
