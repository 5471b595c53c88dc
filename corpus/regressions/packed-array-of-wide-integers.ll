; On AArch64's stack an array is aligned as its first member, even if that is in a packed struct.
; run: f(0, 0, 77) == 77

target triple = "aarch64-unknown-linux-gnu"

define i128 @f([8 x i64] %full, i64 %odd, [1 x <{ i128 }>] %a) {
  %r = extractvalue [1 x <{ i128 }>] %a, 0, 0
  ret i128 %r
}
