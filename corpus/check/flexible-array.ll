; A declaration gives only the least size of a variable.
; expect: refuted

@g = external global { i32, [0 x i32] }

define i32 @src() {
  %p = getelementptr i8, ptr @g, i32 4
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @tgt() { ret i32 7 }
