; The legalizer splits vectors into lanes, and its artifacts cancel.

; compile: --target mips --function sum --stop-after legalize
; check-count 7: G_ADD
; check-not: G_BUILD_VECTOR
; check-not: G_UNMERGE_VALUES
; run: sum(1, 2) == 10
define i32 @sum(i32 %a, i32 %b) {
  %one = insertelement <4 x i32> zeroinitializer, i32 %a, i32 0
  %both = insertelement <4 x i32> %one, i32 %b, i32 3
  %more = add <4 x i32> %both, <i32 1, i32 2, i32 3, i32 1>
  %r = call i32 @llvm.vector.reduce.add(<4 x i32> %more)
  ret i32 %r
}

; An index that is out of range must not lead to an access.
; compile: --target aarch64 --function pick --stop-after legalize
; check-not: G_STORE
; check-not: G_LOAD
; run-le: pick(0x0403020144332211, 1) == 0x4433
; run-be: pick(0x0403020144332211, 1) == 0x0201
define i16 @pick(i64 %bits, i8 %index) {
  %v = bitcast i64 %bits to <4 x i16>
  %r = extractelement <4 x i16> %v, i8 %index
  ret i16 %r
}

; Lanes that are not whole bytes are packed in memory.
; run-le: packed(0xe4) == 0x1b
; run-be: packed(0xe4) == 0x1b
define i8 @packed(i8 %bits) {
  %slot = alloca i8
  %v = bitcast i8 %bits to <4 x i2>
  %turned = shufflevector <4 x i2> %v, <4 x i2> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  store <4 x i2> %turned, ptr %slot, align 1
  %r = load i8, ptr %slot
  ret i8 %r
}

; A vector in a register, around a loop, and taken apart after it.
; compile: --target aarch64 --function loop --stop-after legalize
; check: (<16 x s8>) = G_PHI
; run: loop(3) == 48
define i8 @loop(i8 %count) {
entry:
  br label %round
round:
  %left = phi i8 [ %count, %entry ], [ %fewer, %round ]
  %v = phi <16 x i8> [ zeroinitializer, %entry ], [ %next, %round ]
  %next = add <16 x i8> %v, splat (i8 1)
  %fewer = sub i8 %left, 1
  %again = icmp ne i8 %fewer, 0
  br i1 %again, label %round, label %done
done:
  %r = call i8 @llvm.vector.reduce.add(<16 x i8> %next)
  ret i8 %r
}
