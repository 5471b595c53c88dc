; The GOT, thread-local variables and aliases.
; llc: -mtriple=aarch64-linux-gnu -relocation-model=pic
; undecided | aarch64-got | (aarch64-page) => (aarch64-page, aarch64-got)
; undecided | aarch64-tls | (aarch64-pageoff, aarch64-nc) => (aarch64-pageoff, aarch64-nc, aarch64-tls)
; undecided | aarch64-got | G_GLOBAL_VALUE @far => G_GLOBAL_VALUE target-flags(aarch64-got) @far
; undecided | aarch64-got | BL @g => BL target-flags(aarch64-got) @g
; undecided | without target flags | ADRP target-flags(aarch64-page) => ADRP
; undecided | addressed directly | %1:_(p0) = G_GLOBAL_VALUE @far => %8:gpr64(p0) = ADRP target-flags(aarch64-page) @far\n    %1:_(p0) = G_ADD_LOW %8, target-flags(aarch64-pageoff, aarch64-nc) @far
; undecided | addressed directly | %2:_(p0) = G_GLOBAL_VALUE @own => %8:gpr64(p0) = ADRP target-flags(aarch64-page) @own\n    %2:_(p0) = G_ADD_LOW %8, target-flags(aarch64-pageoff, aarch64-nc) @own
; refuted | | aarch64-nc) @near => aarch64-nc) @near + 4
; undecided | an alias | ADRP target-flags(aarch64-page) @near => ADRP target-flags(aarch64-page) @same | aarch64-nc) @near => aarch64-nc) @same
@same = internal alias i32, ptr @near
@near = internal global i32 0
@far = external global i32
@own = internal thread_local global i32 0
declare void @g(ptr, ptr, ptr)
define void @f() {
  call void @g(ptr @near, ptr @far, ptr @own)
  ret void
}
