; Memory operands.
; llc: -mtriple=aarch64-linux-gnu
; undecided | a new `invariant` | (load (s32) from %ir.p => (invariant load (s32) from %ir.p
; undecided | a new `dereferenceable` | (load (s32) from %ir.p => (dereferenceable load (s32) from %ir.p
; undecided | a new `non-temporal` | (store (s16) => (non-temporal store (s16)
; undecided | a new `!tbaa` | align 1, !tbaa !4 => align 1, !tbaa !0
; undecided | a new `!noalias` | !tbaa !0) => !tbaa !0, !noalias !6)
; undecided | a new `!range` | from %ir.s) => from %ir.s, !range !3)
; undecided | a new `!range` | !{i8 0, i8 100} => !{i8 0, i8 50}
; undecided | a new `from/into` | (s32) from %ir.p => (s32) from %ir.q
; undecided | a new `from/into` | (s32) from %ir.p => (s32) from %ir.p + 4
; undecided | not shown to be defined | %ir.r, align 1 => %ir.r
; undecided | not shown to be defined | from %ir.s) => from %ir.s, basealign 16)
; undecided | volatile accesses | volatile store => store
; undecided | volatile accesses | (store (s16) => (volatile store (s16)
; undecided | memory | (store (s16) => (store (s8)
; undecided | the same calls | load acquire => load unordered
; undecided | the same calls | load acquire => load syncscope("singlethread") acquire
; undecided | a new `addrspace 1` | from %ir.s) => from %ir.s, addrspace 1)
; undecided | `speculative` in a memory access | invariant load => speculative load
; undecided | split further | G_STORE %4(s32), %1(p0) :: (volatile store (s32) into %ir.q) => %20:_(s16), %21:_(s16) = G_UNMERGE_VALUES %4\n    %22:_(s64) = G_CONSTANT i64 2\n    %23:_(p0) = G_PTR_ADD %1, %22\n    G_STORE %20, %1 :: (volatile store (s16))\n    G_STORE %21, %23 :: (volatile store (s16))
; proved | | invariant load => load
; proved | | , !range !3) => )
; proved | | , !tbaa !4) => )
define i32 @f(ptr %p, ptr %q, ptr %r, ptr dereferenceable(4) %s) {
  %a = load i32, ptr %p, align 4, !tbaa !3
  store volatile i32 %a, ptr %q, align 4
  %b = load i8, ptr %r, !range !0
  %c = zext i8 %b to i32
  store i16 7, ptr %r, align 1, !tbaa !4
  %d = load i32, ptr %s, align 4, !invariant.load !{}
  %e = load atomic i32, ptr %q acquire, align 4
  %x = add i32 %c, %d
  %y = add i32 %x, %e
  ret i32 %y
}
!0 = !{i8 0, i8 100}
!1 = !{!"root"}
!2 = !{!"int", !1, i64 0}
!3 = !{!2, !2, i64 0}
!4 = !{!5, !5, i64 0}
!5 = !{!"short", !1, i64 0}
