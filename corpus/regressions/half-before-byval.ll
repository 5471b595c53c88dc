; On AArch64's stack the last half of an array ends where the next argument starts.
; run: f(0x1122334455667788) == 0x1122334455667788

define i64 @g([8 x double] %d, [4 x half] %a, ptr byval(i64) %p) {
  %v = load i64, ptr %p
  ret i64 %v
}
define i64 @f(i64 %x) {
  %p = alloca i64
  store i64 %x, ptr %p
  %r = call i64 @g([8 x double] zeroinitializer, [4 x half] zeroinitializer, ptr byval(i64) %p)
  ret i64 %r
}
