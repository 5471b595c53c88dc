; The reader answers "not known", and llc knows better.
; verify: --target mips --llc llc-22
; exits: 3
; says: llvm.objectsize
@table = global [12 x i8] zeroinitializer

define i32 @size() {
  %n = call i32 @llvm.objectsize.i32.p0(ptr @table, i1 false, i1 false, i1 false)
  ret i32 %n
}
