; On AArch64's stack the members of a struct are aligned one by one, whatever the struct's alignment.
; run: f(0, 0, 0x40490fdb) == 0x40490fdb

target triple = "aarch64-unknown-linux-gnu"

define float @f([8 x double] %full, double %odd, { float, fp128 } %s) {
  %r = extractvalue { float, fp128 } %s, 0
  ret float %r
}
