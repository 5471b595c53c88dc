; A kernel's code may not touch the registers of floats.
; llc: aarch64 -O2 -mattr=-fp-armv8,-neon
; edit: same: => same: | .inst 0x1e270000 => wrong: an instruction of @same
; llc: mips -O2 -mattr=+soft-float
; edit: same: => same: | .word 0x44840000 => wrong: an instruction of @same
define i32 @same(i32 %x) {
  ret i32 %x
}
