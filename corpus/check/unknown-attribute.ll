; Nothing is known of the attribute.
; expect: undecided

declare void @g(ptr)

define void @src(ptr %p) {
  call void @g(ptr %p)
  ret void
}

define void @tgt(ptr %p) "made-up"="yes" {
  call void @g(ptr %p)
  ret void
}
