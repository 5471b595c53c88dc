; What keeps a constant from being written and the stack from being run, and a pointer from a stub.
; llc: mipsel -O2 -relocation-model=pic
; edit: .rodata,"a" => .data,"aw" => wrong: the section of @fixed
; edit: .note.GNU-stack => .note.other => gap: executable stack
; edit: %got(outside) => %call16(outside) => gap: bound only for calls
@fixed = constant i32 7
declare void @outside()

define ptr @pointer() {
  ret ptr @outside
}
