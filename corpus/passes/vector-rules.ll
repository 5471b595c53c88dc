; Rules fire on vectors lane by lane, with splats for their constants.

; compile: --target mips --function splats --stop-after combine
; check-count 1: G_ADD
; check-count 1: G_SHL
; check-not: G_SUB
; check-not: G_MUL
; run: splats(0x01020304) == 0x28303840
define i32 @splats(i32 %bits) {
  %v = bitcast i32 %bits to <4 x i8>
  %a = add <4 x i8> %v, splat (i8 7)
  %b = sub <4 x i8> %a, splat (i8 3)
  %c = mul <4 x i8> splat (i8 8), %b
  %r = bitcast <4 x i8> %c to i32
  ret i32 %r
}

; The whole of this constant is 1, and one of its lanes too, but it is no splat.
; compile: --target mips --function uneven --stop-after combine
; check: G_MUL
; run-le: uneven(0x01020304) == 4
; run-be: uneven(0x01020304) == 0x01000000
define i32 @uneven(i32 %bits) {
  %v = bitcast i32 %bits to <4 x i8>
  %m = mul <4 x i8> %v, <i8 1, i8 0, i8 0, i8 0>
  %r = bitcast <4 x i8> %m to i32
  ret i32 %r
}

; A width is that of a lane, and so is a count of bits. Three lanes are no power of two.
; compile: --target aarch64 --function widths --stop-after combine
; check: (<3 x s8>) = G_SEXT_INREG
; check-not: G_ASHR
; run: widths(0x07081f) == 0x07f8ff
define i32 @widths(i32 %bits) {
  %low = trunc i32 %bits to i24
  %v = bitcast i24 %low to <3 x i8>
  %up = shl <3 x i8> %v, splat (i8 4)
  %down = ashr <3 x i8> %up, splat (i8 4)
  %joined = bitcast <3 x i8> %down to i24
  %r = zext i24 %joined to i32
  ret i32 %r
}

; Read as one number, the masked value has no sign. Its first lane may have one.
; compile: --target mips --function unknown --stop-after combine
; check: G_ASHR
; run-le: unknown(0xfff0fff0) == 0x0ffefffe
; run-be: unknown(0xfff0fff0) == 0xfffe0ffe
define i32 @unknown(i32 %bits) {
  %v = bitcast i32 %bits to <2 x i16>
  %masked = and <2 x i16> %v, <i16 -1, i16 32767>
  %down = ashr <2 x i16> %masked, splat (i16 3)
  %r = bitcast <2 x i16> %down to i32
  ret i32 %r
}

; Compares, and a guard that asks nothing of lanes of one bit.
; compile: --target mips --function truths --stop-after combine
; check: G_ICMP intpred(ugt)
; check: G_ZEXT
; check-not: G_XOR
; check-not: G_SELECT
; run: truths(0x0405ff06) == 0x00000101
define i32 @truths(i32 %bits) {
  %v = bitcast i32 %bits to <4 x i8>
  %small = icmp ule <4 x i8> %v, splat (i8 5)
  %large = xor <4 x i1> %small, splat (i1 true)
  %s = select <4 x i1> %large, <4 x i8> splat (i8 1), <4 x i8> zeroinitializer
  %r = bitcast <4 x i8> %s to i32
  ret i32 %r
}

; One condition for all lanes is not a lane of anything.
; compile: --target mips --function one_condition --stop-after combine
; check: G_SELECT
; run: one_condition(1) == 0x01010101
define i32 @one_condition(i32 %n) {
  %c = trunc i32 %n to i1
  %s = select i1 %c, <4 x i8> splat (i8 1), <4 x i8> zeroinitializer
  %r = bitcast <4 x i8> %s to i32
  ret i32 %r
}

; compile: --target aarch64 --function floats --stop-after combine
; check: (<2 x f32>) = G_FSUB
; check-not: G_FNEG
; run: floats(0x4040000040800000, 0x3f8000003f800000) == 0x4000000040400000
define i64 @floats(i64 %a, i64 %b) {
  %x = bitcast i64 %a to <2 x float>
  %y = bitcast i64 %b to <2 x float>
  %minus = fneg <2 x float> %y
  %sum = fadd <2 x float> %x, %minus
  %r = bitcast <2 x float> %sum to i64
  ret i64 %r
}

; compile: --target aarch64 --function pointers --stop-after combine
; check-not: G_PTRTOINT
; check-not: G_INTTOPTR
define void @pointers(ptr %at) {
  %n = load <2 x i64>, ptr %at
  %p = inttoptr <2 x i64> %n to <2 x ptr>
  %r = ptrtoint <2 x ptr> %p to <2 x i64>
  store <2 x i64> %r, ptr %at
  ret void
}
