; What a library routine preserves on MIPS, where each float register has 64 bits.
; llc: -mtriple=mipsel-linux-gnu
; undecided | its standard register mask | csr_o32_fp64 => CustomRegMask($d12_64)
; undecided | its standard register mask | csr_o32_fp64 => CustomRegMask($d21_64)
; undecided | an odd float register | csr_o32_fp64 => CustomRegMask($f23)
; undecided | an odd float register | csr_o32_fp64 => csr_o32
; proved | | csr_o32_fp64 => CustomRegMask($d22_64,$f22,$f_hi22,$s0)
define i64 @f(i64 %a, i64 %b) "target-features"="+fp64,+mips32r2" {
  %q = udiv i64 %a, %b
  ret i64 %q
}
