define i32 @f(i32 %x, i8 %y, ptr %p) {
  %wide = zext i8 %y to i32
  %sum = add i32 %x, %wide
  %scaled = shl i32 %sum, 2
  %old = load i32, ptr %p
  %less = icmp ult i32 %scaled, %old
  %least = select i1 %less, i32 %scaled, i32 %old
  store i32 %least, ptr %p
  ret i32 %old
}
