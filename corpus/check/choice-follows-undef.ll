; A frozen value cannot follow each use of an undef argument, after a loop either.
; expect: undecided

define i8 @src(i8 %a, i8 noundef %n) {
e:
  br label %l
l:
  %i = phi i8 [0, %e], [%j, %l]
  %j = add i8 %i, 1
  %c = icmp ult i8 %j, %n
  br i1 %c, label %l, label %x
x:
  %f = freeze i8 poison
  %z = and i8 %a, 0
  %r = or i8 %f, %z
  ret i8 %r
}

define i8 @tgt(i8 %a, i8 noundef %n) {
e:
  br label %l
l:
  %i = phi i8 [0, %e], [%j, %l]
  %j = add i8 %i, 1
  %c = icmp ult i8 %j, %n
  br i1 %c, label %l, label %x
x:
  ret i8 %a
}
