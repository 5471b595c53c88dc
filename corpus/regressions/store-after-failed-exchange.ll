; The word that a failed exchange writes back is not the store that follows it.
; replay: lockstep verify store-after-failed-exchange.ll --target mips -O2
; run: f(1, 3, 4) == 1

@byte = global i8 1, align 4

define i8 @f(i8 %stored, i8 %new, i8 %expected) {
  %pair = cmpxchg ptr @byte, i8 %expected, i8 %new acq_rel acquire, align 1
  store atomic i8 %stored, ptr @byte monotonic, align 1
  %old = extractvalue { i8, i1 } %pair, 0
  ret i8 %old
}
