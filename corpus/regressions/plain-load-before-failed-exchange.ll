; The plain load and the fence must not be taken for the exchange that fails.
; run: f(0x5540011a58, 0, 0, 1)
target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %p, i8 %new, i8 %given, i1 %is_given) {
  %plain = load i8, ptr %p
  %old = select i1 %is_given, i8 %given, i8 %plain
  %pair = cmpxchg ptr %p, i8 %old, i8 %new acq_rel acquire
  %again = load atomic i8, ptr %p acquire, align 1
  fence release
  ret void
}
