; A volatile access to null is defined, and may not be dropped. opt -O2 keeps it.
; expect: undecided

define void @src() {
  store volatile i32 1, ptr null
  ret void
}

define void @tgt() {
  ret void
}
