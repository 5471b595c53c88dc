; Neither address means anything.
; expect: undecided

@a = private unnamed_addr constant i8 3
@b = private unnamed_addr constant i8 3

define ptr @src() {
  ret ptr @a
}

define ptr @tgt() {
  ret ptr @b
}
