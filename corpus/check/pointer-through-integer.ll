; The round trip loses provenance.
; expect: undecided

define i8 @src(ptr %p) {
  %i = ptrtoint ptr %p to i64
  %q = inttoptr i64 %i to ptr
  %r = load i8, ptr %q
  ret i8 %r
}

define i8 @tgt(ptr %p) {
  %r = load i8, ptr %p
  ret i8 %r
}
