; It no longer orders other threads.
; expect: undecided

define void @src() {
  fence seq_cst
  ret void
}

define void @tgt() {
  fence syncscope("singlethread") seq_cst
  ret void
}
