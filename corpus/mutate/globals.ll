; Variables near and far, and a constant table.
; kinds: ir mir module object
@total = global i32 40, align 4
@latest = dso_local global i32 0, align 4
@table = internal constant [4 x i32] [i32 2, i32 3, i32 5, i32 7], align 4

define i32 @f(i32 noundef %a) {
  %index = and i32 %a, 3
  %at = getelementptr inbounds [4 x i32], ptr @table, i32 0, i32 %index
  %prime = load i32, ptr %at, align 4
  %old = load i32, ptr @total, align 4
  %new = add i32 %old, %prime
  store i32 %new, ptr @total, align 4
  store i32 %a, ptr @latest, align 4
  ret i32 %old
}
