; The load does not show that the pointer is not null.
; expect: undecided

define i1 @src(ptr %p) null_pointer_is_valid {
  %x = load i8, ptr %p
  %c = icmp eq ptr %p, null
  ret i1 %c
}

define i1 @tgt(ptr %p) {
  ret i1 false
}
