; llc stops on an intrinsic that Lockstep would print as a call. The rest is still checked.
; verify: --target mips --llc llc-22 --function fine
; exits: 1
; says: in @stops
; says: 1 function proved
$stops = comdat any
@place = global ptr blockaddress(@stops, %end)

define linkonce_odr double @stops(double %x, i128 %n) comdat {
  %r = call double @llvm.ldexp.f64.i128(double %x, i128 %n)
  br label %end
end:
  ret double %r
}

define i32 @fine(i32 %x) {
  ret i32 %x
}
