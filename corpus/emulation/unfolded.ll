; The operations that opt does not fold, so that only machine code can check the interpreter.

define { i5, i5 } @saturating_shifts_i5(i5 %x, i5 range(i5 0, 5) %amount) {
  %u = call i5 @llvm.ushl.sat.i5(i5 %x, i5 %amount)
  %s = call i5 @llvm.sshl.sat.i5(i5 %x, i5 %amount)
  %half = insertvalue { i5, i5 } poison, i5 %u, 0
  %r = insertvalue { i5, i5 } %half, i5 %s, 1
  ret { i5, i5 } %r
}

define { i32, i32 } @saturating_shifts_i32(i32 %x, i32 range(i32 0, 32) %amount) {
  %u = call i32 @llvm.ushl.sat.i32(i32 %x, i32 %amount)
  %s = call i32 @llvm.sshl.sat.i32(i32 %x, i32 %amount)
  %half = insertvalue { i32, i32 } poison, i32 %u, 0
  %r = insertvalue { i32, i32 } %half, i32 %s, 1
  ret { i32, i32 } %r
}

define { i64, i64 } @saturating_shifts_i64(i64 %x, i64 range(i64 0, 64) %amount) {
  %u = call i64 @llvm.ushl.sat.i64(i64 %x, i64 %amount)
  %s = call i64 @llvm.sshl.sat.i64(i64 %x, i64 %amount)
  %half = insertvalue { i64, i64 } poison, i64 %u, 0
  %r = insertvalue { i64, i64 } %half, i64 %s, 1
  ret { i64, i64 } %r
}

define i100 @conversions(i100 %x, i20 %y) {
  %frozen = freeze i100 %x
  %p = inttoptr i100 %frozen to ptr
  %q = inttoptr i20 %y to ptr
  %a = ptrtoint ptr %p to i100
  %b = ptrtoint ptr %q to i100
  %r = xor i100 %a, %b
  ret i100 %r
}
