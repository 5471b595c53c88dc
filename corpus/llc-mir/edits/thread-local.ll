; Finding a thread-local variable may take a call, which no argument register survives.
; llc: -mtriple=aarch64-linux-gnu -relocation-model=pic
; undecided | across a thread-local | BL @g => %99:_(p0) = G_GLOBAL_VALUE @own\n    BL @g
; proved | | BL @g => %99:_(p0) = G_GLOBAL_VALUE @far\n    BL @g
@far = external global i32
@own = thread_local global i32 0
declare void @g(i32)
define void @f(i32 %x) {
  call void @g(i32 %x)
  ret void
}
