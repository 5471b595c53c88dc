; Valid text that clang seldom writes.
source_filename = "a;b.c"
target triple = "aarch64-unknown-linux-gnu"

$shared = comdat any
%alias = type i32
%0 = type { %later, %alias }
%later = type <{ i8, [2x i16] }>
%hidden = type opaque

@0 = private unnamed_addr constant [4 x i8] c"a\22\\\00", align 1
@"größe \22x\22" = weak_odr hidden global %0 zeroinitializer, section ".my data", comdat($shared), align 16, !custom !0
@"\01raw" = common global i16 0
@unknown = external global %hidden
@copy = available_externally constant i32 1
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@floats = global { half, half, float, float, float, double, fp128 } { half 0xH3C00, half -2.0, float 1.5e+00, float 0x36A0000000000000, float 0x7FF4000000000000, double 0.1, fp128 0xL00000000000000013FFF000000000000 }
@lanes = global [2 x <2 x i8>] [<2 x i8> <i8 1, i8 poison>, <2 x i8> splat (i8 7)]
@numbers = global { i8, i16, i16, i128, {} } { i8 300, i16 u0xFFFE, i16 s0x0F, i128 -170141183460469231731687303715884105728, {} {} }
@llvm.used = appending global [1 x ptr] [ptr @distance], section "llvm.metadata"

/* Numbers may skip, and a value or a block may have no name at all. */
define internal fastcc i32 @numbering(i32, i32 %5) #0 align 32 {
  add i32 %0, %5
  br label %"10"
  %self = add i32 %self, 1
  unreachable
20:
  ret i32 %"a b"
"10":
  %"a b" = call fastcc range(i32 0, 9) i32 @numbering(i32 %7, i32 0) "key"="value" #7
  br label %20
define:
  %none = phi i32
  ret i32 %none
}

define zeroext i1 @promises(ptr noalias align(8) dereferenceable(16) %p) {
  %a = load i8, ptr %p, !range !1, !noundef !0
  %q = load volatile ptr, ptr %p, align 8, !nonnull !0, !align !{i64 4}, !dereferenceable !{i64 12}
  %r = notail call i8 (i8, ...) @callee(i8 %a, ptr %q), !range !1
  %n = call range(i8 0, 8) i8 @llvm.cttz.i8(i8 %r, i1 true)
  %c = icmp samesign ult i8 %n, 3
  ret i1 %c
  uselistorder ptr %p, { 1, 0 }
}

define i32 @intrinsics(ptr %p, i32 %a) {
  %slot = alloca i64, i8 2
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.memset.p0.i32(ptr align 8 %slot, i8 0, i32 %a, i1 true)
  call void @llvm.donothing()
  call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  %likely = call i32 @llvm.expect.with.probability.i32(i32 %a, i32 1, double 9.0e-01)
  %size = call i32 @llvm.objectsize.i32.p0(ptr %p, i1 false, i1 true, i1 false)
  %known = call i1 @llvm.is.constant.i32(i32 %a)
  %abs = call i32 @llvm.abs.i32(i32 %likely, i1 true)
  %order = call i8 @llvm.scmp.i8.i32(i32 %abs, i32 %size)
  %pair = call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %a, i32 %a)
  %product = extractvalue { i32, i1 } %pair, 0
  switch i1 %known, label %done [ i1 true, label %stop ]
stop:
  call void @llvm.ubsantrap(i8 3)
  unreachable
done:
  ret i32 %product ; run: intrinsics(null, -3) == 0x9
}

define { i8, i16 } @pair([2 x i4] %a) {
  ret { i8, i16 } { i8 1, i16 2 }
}

; RUN: llc < %s
; run the next line (twice)
;; run-be: @pair(0x21) == 0x000201 ; a remark
; run-le: pair(0)

declare signext i8 @callee(i8 inreg zeroext, ...)
attributes #0 = { nounwind memory(argmem: read) "frame-pointer"="all" uwtable(sync) }
!0 = !{}
!1 = !{i8 0, i8 2, i8 5, i8 9}
!named = !{!0, !1}
