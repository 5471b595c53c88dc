; MIPS, which tests a whole condition and calls through the GOT.
; llc: -mtriple=mipsel-linux-gnu -relocation-model=pic
; undecided | not shown to be the same | G_SELECT %13 => G_SELECT %2
; undecided | mips-got | mips-got-call => mips-got
; undecided | two forms | target-flags(mips-got-call) @g => @g
; undecided | unused physical registers | $gp = COPY %10 => ;
; undecided | call frame | DOWN 16 => DOWN 0 | UP 16 => UP 0
; undecided | a change of `fixedStack | offset: 16, size: 4 => offset: 16, size: 8
; proved | | G_STORE %1(s64), %0(p0) :: (volatile store (s64) into %ir.p) => %20:_(s32) = G_CONSTANT i32 4\n    %21:_(p0) = G_PTR_ADD %0, %20\n    G_STORE %3, %0 :: (volatile store (s32))\n    G_STORE %4, %21 :: (volatile store (s32))
; undecided | less aligned | (s64) into %ir.p) => (s64) into %ir.p, align 2)
; undecided | split further | G_STORE %1(s64), %0(p0) :: (volatile store (s64) into %ir.p) => %20:_(s32) = G_CONSTANT i32 4\n    %21:_(p0) = G_PTR_ADD %0, %20\n    %22:_(s32) = G_CONSTANT i32 6\n    %23:_(p0) = G_PTR_ADD %0, %22\n    %24:_(s16), %25:_(s16) = G_UNMERGE_VALUES %4\n    G_STORE %3, %0 :: (volatile store (s32))\n    G_STORE %24, %21 :: (volatile store (s16))\n    G_STORE %25, %23 :: (volatile store (s16))
declare void @g(i32)
define void @f(ptr %p, i64 %v, i32 %x) {
  store volatile i64 %v, ptr %p, align 8
  %odd = trunc i32 %x to i1
  %r = select i1 %odd, i32 %x, i32 5
  call void @g(i32 %r)
  ret void
}
