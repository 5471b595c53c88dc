; One poison byte spoils an integer and not a b32, which is read as an integer.
; expect: undecided

define void @src(ptr %p, ptr %q) {
  %v = load b32, ptr %p
  store b32 %v, ptr %q
  ret void
}

define void @tgt(ptr %p, ptr %q) {
  %v = load i32, ptr %p
  store i32 %v, ptr %q
  ret void
}
