; llc 14 would take the intrinsic for a function. Printing spells it out, and loses nothing.
; verify: --target aarch64 --llc llc-14
; exits: 0
; says: llc got 1 as Lockstep prints them
declare i8 @llvm.ucmp.i8.i32(i32, i32)

define i8 @f(i32 %x, i32 %y) {
  %r = call i8 @llvm.ucmp.i8.i32(i32 %x, i32 %y)
  ret i8 %r
}
