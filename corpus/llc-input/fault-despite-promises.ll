; A multiply and subtract has its operands exchanged, with or without the promises.
; verify: --target mipsel --llc 'llc-14 -enable-unsafe-fp-math'
; exits: 1
; says: 1 failed
define i64 @f(i32 %a, i32 %b, i64 %c) readnone {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %p = mul i64 %x, %y
  %r = sub i64 %p, %c
  ret i64 %r
}
