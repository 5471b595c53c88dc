; A dense switch is a jump table, and one with few destinations tests bits.

; compile: --target mips --function dense --stop-after legalize
; check-count 1: G_BRJT
; run: dense(12) == 3
; run: dense(1000) == 5
; run: dense(14) == 0
define i32 @dense(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 10, label %a  i32 11, label %b  i32 12, label %c  i32 15, label %d  i32 1000, label %e ]
a:
  br label %done
b:
  br label %done
c:
  br label %done
d:
  br label %done
e:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 1, %a ], [ 2, %b ], [ 3, %c ], [ 4, %d ], [ 5, %e ]
  ret i32 %r
}

; compile: --target aarch64 --function vowel --stop-after legalize
; check: G_LSHR
; check-count 2: G_BRCOND
; run: vowel(111) == 1
; run: vowel(112) == 0
define i1 @vowel(i8 %x) {
entry:
  switch i8 %x, label %no [ i8 97, label %yes  i8 101, label %yes  i8 105, label %yes  i8 111, label %yes  i8 117, label %yes ]
yes:
  ret i1 true
no:
  ret i1 false
}
