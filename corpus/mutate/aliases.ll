; Aliases of a variable and of a function.
; kinds: module object
@left = global i32 1, align 4
@right = global i32 2, align 4
@current = alias i32, ptr @left
@chosen = alias i32 (i32), ptr @raise

define i32 @raise(i32 noundef %a) {
  %r = add i32 %a, 1
  ret i32 %r
}

define i32 @lower(i32 noundef %a) {
  %r = sub i32 %a, 1
  ret i32 %r
}

define void @set(i32 noundef %a) {
  store i32 %a, ptr @right, align 4
  ret void
}
