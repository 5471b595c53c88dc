; It may now fail without cause.
; expect: undecided

define i1 @src(ptr %p) {
  %r = cmpxchg ptr %p, i32 0, i32 1 seq_cst seq_cst
  %b = extractvalue {i32,i1} %r, 1
  ret i1 %b
}

define i1 @tgt(ptr %p) {
  %r = cmpxchg weak ptr %p, i32 0, i32 1 seq_cst seq_cst
  %b = extractvalue {i32,i1} %r, 1
  ret i1 %b
}
