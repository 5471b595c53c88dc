; A loop, a jump table, a call, a global and an object in the frame, in few words.

@table = internal global [4 x i32] [i32 3, i32 5, i32 7, i32 11]

declare i32 @observe(ptr, i32)

define i32 @mix(i32 %seed, i32 %key) {
entry:
  %cell = alloca i32
  br label %turn

turn:
  %index = phi i32 [ 0, %entry ], [ %next, %turn ]
  %sum = phi i32 [ %seed, %entry ], [ %mixed, %turn ]
  %at = getelementptr i32, ptr @table, i32 %index
  %prime = load i32, ptr %at
  %product = mul i32 %sum, %prime
  %mixed = xor i32 %product, %key
  %next = add i32 %index, 1
  %again = icmp ult i32 %next, 4
  br i1 %again, label %turn, label %choose

choose:
  store i32 %mixed, ptr %cell
  %low = and i32 %key, 7
  switch i32 %low, label %done [
    i32 0, label %zero
    i32 1, label %one
    i32 2, label %two
    i32 3, label %three
    i32 4, label %one
    i32 5, label %zero
  ]

zero:
  %seen = call i32 @observe(ptr %cell, i32 %seed)
  %both = sub i32 %seen, %mixed
  br label %done

one:
  %shifted = lshr i32 %mixed, 3
  br label %done

two:
  store i32 %seed, ptr @table
  br label %done

three:
  %flipped = xor i32 %mixed, 1234
  br label %done

done:
  %result = phi i32 [ %mixed, %choose ], [ %both, %zero ], [ %shifted, %one ], [ 2, %two ], [ %flipped, %three ]
  ret i32 %result
}
