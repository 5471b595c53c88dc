; llc may take the result for the argument, since the callee promises to return that.
; verify: --target aarch64 --llc llc-22 --function caller
; exits: 3
; says: returned
define i64 @next(i64 returned %x) noinline {
  %r = add i64 %x, 1
  ret i64 %r
}

define i64 @caller(i64 %x) {
  %unused = call i64 @next(i64 returned %x)
  ret i64 %x
}
