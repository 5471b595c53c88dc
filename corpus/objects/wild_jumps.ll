; MIPS shows low memory again in two segments for kernels, and an odd address is of compressed code.
; llc: mipsel -O2
; edit: same: => same: | lui $ra, 0xb1b7 => wrong:
; edit: same: => same: | lui $ra, 0x9100 | ori $ra, $ra, 1 => wrong:
; edit: same: => same: | lui $ra, 0x1100 | ori $ra, $ra, 1 => wrong:
define i32 @same(i32 %x) {
  ret i32 %x
}
