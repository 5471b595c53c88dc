; The page of one section does not serve for another, wherever a linker happens to put them.
; llc: aarch64 -O2
; edit: adrp x9, second => adrp x16, second => wrong:
@first = dso_local constant i32 6
@second = dso_local global i32 4

define i32 @swap(i32 %x) {
  %old = load volatile i32, ptr @first
  store volatile i32 %x, ptr @second
  ret i32 %old
}
