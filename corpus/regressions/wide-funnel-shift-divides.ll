; The amount is reduced by a long division, which the bound on a run must allow for.
; run: f(1, 594) == 2
define i593 @f(i593 %x, i593 %n) {
  %r = call i593 @llvm.fshl.i593(i593 %x, i593 %x, i593 %n)
  ret i593 %r
}
