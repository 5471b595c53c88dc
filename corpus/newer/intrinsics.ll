; The intrinsics of LLVM 22 and later.

; run: umulh_i16(0xffff, 0xffff) == 0xfffe
define i16 @umulh_i16(i16 %x, i16 %y) {
  %r = call i16 @llvm.umulh.i16(i16 %x, i16 %y)
  ret i16 %r
}

; run: smulh_i16(-1, -1) == 0
; run: smulh_i16(0x4000, -8) == -2
define i16 @smulh_i16(i16 %x, i16 %y) {
  %r = call i16 @llvm.smulh.i16(i16 %x, i16 %y)
  ret i16 %r
}

; run: clmul_i8(5, 7) == 27
; run: clmul_i8(0xff, 0x81) == 0x7f
define i8 @clmul_i8(i8 %x, i8 %y) {
  %r = call i8 @llvm.clmul.i8(i8 %x, i8 %y)
  ret i8 %r
}

; run: pext_i8(0xaa, 0xcc) == 0x0a
; run: pext_i8(0x81, 0xff) == 0x81
; run: pext_i8(0xff, 0) == 0
define i8 @pext_i8(i8 %x, i8 %y) {
  %r = call i8 @llvm.pext.i8(i8 %x, i8 %y)
  ret i8 %r
}

; run: pdep_i8(0x0a, 0xcc) == 0x88
; run: pdep_i8(0xff, 0x81) == 0x81
define i8 @pdep_i8(i8 %x, i8 %y) {
  %r = call i8 @llvm.pdep.i8(i8 %x, i8 %y)
  ret i8 %r
}

; run: pext_i1(1, 1) == 1
define i1 @pext_i1(i1 %x, i1 %y) {
  %r = call i1 @llvm.pext.i1(i1 %x, i1 %y)
  ret i1 %r
}

; run: pdep_i1(1, 0) == 0
define i1 @pdep_i1(i1 %x, i1 %y) {
  %r = call i1 @llvm.pdep.i1(i1 %x, i1 %y)
  ret i1 %r
}

; The lanes that are off divide by zero, and overflow.
; run: masked(-7, 2) == -1
define i8 @masked(i8 %x, i8 %y) {
  %a = insertelement <3 x i8> splat (i8 -128), i8 %x, i32 1
  %b = insertelement <3 x i8> <i8 0, i8 1, i8 -1>, i8 %y, i32 1
  %q = call <3 x i8> @llvm.masked.srem.v3i8(<3 x i8> %a, <3 x i8> %b, <3 x i1> <i1 0, i1 1, i1 0>)
  %r = extractelement <3 x i8> %q, i32 1
  ret i8 %r
}

; run: largest(2.5) == 2.5
define float @largest(float %x) {
  %v = insertelement <3 x float> <float +qnan, float 0.0, float 1.0>, float %x, i32 1
  %r = call float @llvm.vector.reduce.fmaximumnum.v3f32(<3 x float> %v)
  ret float %r
}
