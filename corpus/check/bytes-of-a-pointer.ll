; Bytes keep the provenance of a pointer, which an integer does not.
; expect: undecided

define ptr @src(ptr %p) {
  ret ptr %p
}

define ptr @tgt(ptr %p) {
  %b = bitcast ptr %p to b64
  %r = bitcast b64 %b to ptr
  ret ptr %r
}
