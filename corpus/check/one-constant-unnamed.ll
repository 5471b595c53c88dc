; An unnamed_addr constant may be merged with one whose address is significant, so tgt may return true.
; expect: undecided

@a = private unnamed_addr constant i32 1
@b = constant i32 1
define i1 @src() {
  ret i1 false
}

define i1 @tgt() {
  %c = icmp eq ptr @a, @b
  ret i1 %c
}
