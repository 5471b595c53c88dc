; This is right, since the tags say that the two do not overlap.
; expect: undecided
define i32 @src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !0
  %v = load i32, ptr %q, !tbaa !1
  %r = add i32 %v, 0
  ret i32 %r
}
define i32 @tgt(ptr %p, ptr %q) {
  %v = load i32, ptr %q, !tbaa !1
  store i32 1, ptr %p, !tbaa !0
  ret i32 %v
}
!0 = !{!2, !2, i64 0}
!1 = !{!3, !3, i64 0}
!2 = !{!"int", !4, i64 0}
!3 = !{!"float", !4, i64 0}
!4 = !{!"root"}
