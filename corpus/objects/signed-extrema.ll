; Unicorn compares these without their signs, which is no fault of the code.
; llc: aarch64 -O2 -mattr=+lse
; edit: ldsmaxb => ldsminb => wrong:
; edit: ldsminh => lduminh => wrong:
; edit: ldsmax w => ldumax w => wrong:
; edit: ldsmin x => ldumin x => wrong:
define i8 @max8(ptr %p, i8 %x) {
  %r = atomicrmw max ptr %p, i8 %x monotonic
  ret i8 %r
}

define i16 @min16(ptr %p, i16 %x) {
  %r = atomicrmw min ptr %p, i16 %x monotonic
  ret i16 %r
}

define i32 @max32(ptr %p, i32 %x) {
  %r = atomicrmw max ptr %p, i32 %x monotonic
  ret i32 %r
}

define i64 @min64(ptr %p, i64 %x) {
  %r = atomicrmw min ptr %p, i64 %x monotonic
  ret i64 %r
}
