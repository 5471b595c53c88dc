; The low part of an address must be added, wherever a linker happens to put the variable.
; llc: mipsel -O2
; edit: lw $2, %lo(count)($1) => addiu $3, $1, %lo(count) | lw $2, 0($1) => wrong:
; edit: addiu $1, $1, %tprel_lo(own) => xori $1, $1, %tprel_lo(own) => wrong:
@count = dso_local global i32 6
@own = dso_local thread_local(localexec) global i32 7

define i32 @shared() {
  %v = load i32, ptr @count
  ret i32 %v
}

define i32 @private() {
  %v = load i32, ptr @own
  ret i32 %v
}
