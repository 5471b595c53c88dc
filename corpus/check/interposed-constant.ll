; With SemanticInterposition another @g may be bound. opt -O2 keeps the load.
; expect: refuted

@g = constant i32 1
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}

define i32 @src() {
  %v = load i32, ptr @g
  ret i32 %v
}

define i32 @tgt() {
  ret i32 1
}
