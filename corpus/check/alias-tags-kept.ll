; Each access has the tag that it had.
; expect: proved
define i32 @src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !0
  %v = load i32, ptr %q, !tbaa !1
  %r = mul i32 %v, 4
  ret i32 %r
}
define i32 @tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !0
  %v = load i32, ptr %q, !tbaa !1
  %r = shl i32 %v, 2
  ret i32 %r
}
!0 = !{!2, !2, i64 0}
!1 = !{!3, !3, i64 0}
!2 = !{!"int", !4, i64 0}
!3 = !{!"float", !4, i64 0}
!4 = !{!"root"}
