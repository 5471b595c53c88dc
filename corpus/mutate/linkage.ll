; Each binding and visibility.
; kinds: module object
$shared = comdat any

@fallback = weak global i32 3, align 4
@tentative = common global i32 0, align 4
@inside = hidden global i32 4, align 4
@fixed = protected global i32 5, align 4
@secret = internal constant i32 6, align 4

define weak i32 @hook(i32 noundef %a) {
  ret i32 %a
}

define weak_odr i32 @shared(i32 noundef %a) comdat {
  %r = xor i32 %a, 8
  ret i32 %r
}

define hidden i32 @reveal(i32 noundef %a) {
  %old = load i32, ptr @secret, align 4
  store i32 %a, ptr @inside, align 4
  ret i32 %old
}
