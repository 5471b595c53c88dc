; Undef that the function itself has stored is still there after a loop.
; expect: undecided

@g = global i8 0
@h = global i8 0

define i8 @src(ptr noundef %p, ptr noundef %q, i8 noundef %n) {
e:
  store i8 undef, ptr @g
  br label %l
l:
  %i = phi i8 [0, %e], [%j, %l]
  %j = add i8 %i, 1
  store i8 %i, ptr @h
  %c = icmp ult i8 %j, %n
  br i1 %c, label %l, label %x
x:
  %v = load i8, ptr @g
  %r = mul i8 %v, 2
  ret i8 %r
}

define i8 @tgt(ptr noundef %p, ptr noundef %q, i8 noundef %n) {
e:
  store i8 undef, ptr @g
  br label %l
l:
  %i = phi i8 [0, %e], [%j, %l]
  %j = add i8 %i, 1
  store i8 %i, ptr @h
  %c = icmp ult i8 %j, %n
  br i1 %c, label %l, label %x
x:
  %v = load i8, ptr @g
  %r = add i8 %v, %v
  ret i8 %r
}
