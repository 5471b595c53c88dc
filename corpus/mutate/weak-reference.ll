; A reference that the linker may leave null.
; kinds: module object
@optional = extern_weak global i32, align 4

define i32 @f(i32 noundef %a) {
  %absent = icmp eq ptr @optional, null
  %r = select i1 %absent, i32 %a, i32 17
  ret i32 %r
}
