; Cases that share a block, and one far from the rest.
; kinds: ir mir object
define i32 @f(i32 noundef %a, i32 noundef %b) {
entry:
  switch i32 %a, label %done [
    i32 0, label %one
    i32 1, label %one
    i32 70, label %two
  ]
one:
  %sum = add i32 %b, 11
  br label %done
two:
  %flipped = xor i32 %b, 22
  br label %done
done:
  %r = phi i32 [ 5, %entry ], [ %sum, %one ], [ %flipped, %two ]
  ret i32 %r
}
