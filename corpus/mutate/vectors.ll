; Lanes, a shuffle and a lane-wise choice.
; kinds: ir mir:aarch64 object
define i64 @f(i64 noundef %a, i64 noundef %b) {
  %x = bitcast i64 %a to <4 x i16>
  %y = bitcast i64 %b to <4 x i16>
  %sum = add <4 x i16> %x, %y
  %mixed = shufflevector <4 x i16> %sum, <4 x i16> %y, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
  %less = icmp slt <4 x i16> %mixed, %x
  %chosen = select <4 x i1> %less, <4 x i16> %sum, <4 x i16> %y
  %r = bitcast <4 x i16> %chosen to i64
  ret i64 %r
}
