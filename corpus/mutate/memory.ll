; Loads on both sides of a store that may overlap them.
; kinds: ir mir
define i32 @f(ptr noundef %p, ptr noundef %q, i32 noundef %a) {
  %first = load i32, ptr %p, align 4
  store i32 %a, ptr %q, align 4
  %again = load i32, ptr %p, align 4
  %at = getelementptr inbounds i8, ptr %q, i32 6
  %short = load i16, ptr %at, align 2
  %long = sext i16 %short to i32
  %change = sub i32 %again, %first
  %r = add i32 %change, %long
  store i32 %r, ptr %p, align 4
  ret i32 %change
}
