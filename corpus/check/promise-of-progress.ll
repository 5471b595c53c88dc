; The loop may be endless.
; expect: undecided

define void @src(i1 noundef %c) {
entry:
  br label %l
l:
  br i1 %c, label %l, label %e
e:
  ret void
}

define void @tgt(i1 noundef %c) mustprogress {
entry:
  br label %l
l:
  br i1 %c, label %l, label %e
e:
  ret void
}
