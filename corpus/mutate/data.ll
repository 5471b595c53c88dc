; Initializers of each shape, alignments and sections.
; kinds: module object
@limit = constant i32 1000, align 4
@record = global { i16, i16, i32 } { i16 1, i16 -2, i32 3 }, align 16
@ratio = global double 1.5, align 8
@name = constant [5 x i8] c"seed\00", align 1
@blank = global [3 x i32] zeroinitializer, align 4
@placed = global i32 12, section "settings", align 4
@kept = global i32 13, align 4
@cursor = global ptr @placed, align 8
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"

define i32 @follow(i32 noundef %a) {
  %p = load ptr, ptr @cursor, align 8
  %old = load i32, ptr %p, align 4
  store i32 %a, ptr @blank, align 4
  ret i32 %old
}
