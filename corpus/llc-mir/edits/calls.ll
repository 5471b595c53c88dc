; Register masks, call frames, lifetimes, implicit operands and keys.
; llc: -mtriple=aarch64-linux-gnu
; undecided | register mask | @g, csr_aarch64_aapcs => @g, csr_aarch64_rt_mostregs
; undecided | register mask | @g, csr_aarch64_aapcs, => @g,
; undecided | its standard register mask | &__udivti3, csr_aarch64_aapcs => &__udivti3, csr_aarch64_allregs
; undecided | its standard register mask | &__udivti3, csr_aarch64_aapcs => &__udivti3, CustomRegMask($d8,$d8_hi)
; undecided | call frame | DOWN 8, 0 => DOWN 0, 0 | UP 8, 0 => UP 0, 0
; undecided | call frame | UP 8, 0 => UP 8, 8
; undecided | unpaired ADJCALLSTACK | ADJCALLSTACKUP 8, 0, implicit-def $sp, implicit $sp => ;
; undecided | implicit operands | @g, csr_aarch64_aapcs, implicit-def $lr => @g, csr_aarch64_aapcs
; undecided | the register $nzcv | implicit-def $w0 => implicit-def $w0, implicit-def $nzcv
; undecided | `$nzcv` of COPY | %18:_(s64) = COPY $x0 => %18:_(s64) = COPY $x0, implicit-def $nzcv
; undecided | unused physical registers | $x0 = COPY %18(s64) => $x19 = COPY %18(s64)\n    $x0 = COPY %18(s64)
; undecided | marked `undef` | $x7 = COPY %0 => $x7 = COPY undef %0
; undecided | `killed` or `dead` | $x1 = COPY %0 => $x1 = COPY killed %0
; undecided | lifetime markers | LIFETIME_END %stack.0.room => ; | $x1 = COPY %0(s64) => LIFETIME_END %stack.0\n    $x1 = COPY %0(s64)
; undecided | lifetime markers | LIFETIME_START => LIFETIME_END
; undecided | smaller or less aligned | size: 8 => size: 4
; undecided | a change of `stack.type` | type: default => type: spill-slot
; undecided | the key `stack.stack-id` | stack-id: default => stack-id: scalable-vector
; undecided | a change of `exposesReturnsTwice` | exposesReturnsTwice: false => exposesReturnsTwice: true
; undecided | the key `frameInfo.shrinks` | hasVAStart: => shrinks: true\n  hasVAStart:
; undecided | `liveins` | liveins: $x0, $x2 => liveins: $x2
; refuted | | &__udivti3 => &__umodti3
; proved | | LIFETIME_START %stack.0.room => ; | LIFETIME_END %stack.0.room => ;
declare i32 @g(ptr, i64, i64, i64, i64, i64, i64, i64, i64)
define i64 @f(i64 %x, i128 %a, i128 %b) {
  %room = alloca [8 x i8], align 4
  call void @llvm.lifetime.start.p0(ptr %room)
  %r = call i32 @g(ptr %room, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x)
  call void @llvm.lifetime.end.p0(ptr %room)
  %q = udiv i128 %a, %b
  %low = trunc i128 %q to i64
  ret i64 %low
}
