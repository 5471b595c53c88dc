; This is right, but an atomic load is modelled as an unknown call.
; expect: undecided

define void @src(ptr %p) {
  %r = load atomic i32, ptr %p unordered, align 4
  ret void
}

define void @tgt(ptr %p) {
  ret void
}
