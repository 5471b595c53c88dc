; A handler reads the kind from the trap.
; expect: undecided

define void @src() {
  call void @llvm.ubsantrap(i8 3)
  unreachable
}

define void @tgt() {
  call void @llvm.ubsantrap(i8 4)
  unreachable
}
