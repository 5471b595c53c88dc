; The result is a label of another function, so an indirectbr on it in @g is undefined behaviour.
; expect: undecided

define void @g(ptr %p) {
  indirectbr ptr %p, [label %a, label %b]
a:
  ret void
b:
  ret void
}

define void @h(ptr %p) {
  indirectbr ptr %p, [label %a, label %b]
a:
  ret void
b:
  ret void
}

define ptr @src() {
  ret ptr blockaddress(@g, %a)
}

define ptr @tgt() {
  ret ptr blockaddress(@h, %a)
}
