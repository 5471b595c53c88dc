; verify: --target aarch64 --llc llc-22
; exits: 3
; says: "never-heard-of"
define i8 @f(i8 %x) "never-heard-of" {
  ret i8 %x
}
