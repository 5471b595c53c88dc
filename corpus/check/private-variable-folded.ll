; Nothing else can write the variable.
; expect: undecided

@v = internal global i8 3

define i8 @src() {
  %v = load i8, ptr @v
  ret i8 %v
}

define i8 @tgt() {
  ret i8 3
}
