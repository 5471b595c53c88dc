; verify: --target aarch64 --llc 'llc-22 -global-isel -verify-machineinstrs'
; exits: 0
; says: 1 function proved to the bytes, 0 only tested, 0 not checked
define i8 @"a b"(i8 %x) {
  %r = mul i8 %x, 4
  ret i8 %r
}
