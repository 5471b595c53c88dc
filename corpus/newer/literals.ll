; The float literals of LLVM 23.

; run: half_bits() == 0xbc01
define i16 @half_bits() {
  %r = bitcast half f0xBC01 to i16
  ret i16 %r
}

; run: double_bits() == 0x7ff0000000000001
define i64 @double_bits() {
  %r = bitcast double f0x7FF0000000000001 to i64
  ret i64 %r
}

; run: infinity() == 0x7c00
define i16 @infinity() {
  %r = bitcast half +inf to i16
  ret i16 %r
}

; run: quiet() == 0xfff8000000000000
define i64 @quiet() {
  %r = bitcast double -qnan to i64
  ret i64 %r
}

; run: payload() == 0xffff
define i16 @payload() {
  %r = bitcast half -nan(0x1ff) to i16
  ret i16 %r
}

; run: signalling() == 0x7fa00000
define i32 @signalling() {
  %r = bitcast float +snan(0x200000) to i32
  ret i32 %r
}

; run: hexadecimal() == 0xbef80000
define i32 @hexadecimal() {
  %r = bitcast float -0x1.fp-2 to i32
  ret i32 %r
}

; run: subnormal() == 1
define i32 @subnormal() {
  %r = bitcast float 0x1.0p-149 to i32
  ret i32 %r
}

; run: tenth() == 0x3dcccccd
define i32 @tenth() {
  %r = bitcast float 0.1 to i32
  ret i32 %r
}

; run: tie_to_even() == 0x6802
define i16 @tie_to_even() {
  %r = bitcast half +2051.0 to i16
  ret i16 %r
}

; run: rounded_once() == 0x3f800001
define i32 @rounded_once() {
  %r = bitcast float 1.00000005960464477539062500000001 to i32
  ret i32 %r
}

; run: minus_zero() == 0x8000
define i16 @minus_zero() {
  %r = bitcast half -0x0.0p0 to i16
  ret i16 %r
}

@quads = constant [2 x fp128] [fp128 f0x40000000000000000000000000000007, fp128 0.1]

; run: quad(0) == 0x4000000000000007
; run: quad(1) == 0x3ffb99999999999a
define i64 @quad(i1 %i) {
  %index = zext i1 %i to i32
  %p = getelementptr fp128, ptr @quads, i32 %index
  %whole = load i128, ptr %p
  %top = lshr i128 %whole, 112
  %high = trunc i128 %top to i64
  %raised = shl i64 %high, 48
  %low = trunc i128 %whole to i48
  %wide = zext i48 %low to i64
  %r = or i64 %raised, %wide
  ret i64 %r
}
