; Each definition is in a section with the name, the flags and the comdat that the module asks for.
; llc: aarch64 -O2
; edit: named,"aw" => named,"a" => wrong: one that can be written
; edit: .section my_data,"aw",@progbits => .data => wrong: expected my_data
; edit: .section my_bss,"aw",@nobits => .bss => wrong: expected my_bss
; edit: .section my_rodata,"a",@progbits => .section .rodata => wrong: expected my_rodata
; edit: "awR" => "aw" => wrong: one that the linker keeps
; edit: @progbits,once,comdat => @progbits,not_once,comdat => wrong: the comdat of @once
; edit: "awG",@init_array,once,comdat => "aw",@init_array => wrong: in the comdat of @once
; edit: twin = named_variable => twin = named_variable | .size twin, 1 => wrong: the size of @twin
; llc: aarch64 -O2 -relocation-model=pic -data-sections -function-sections
; edit: .section my_relro,"aw",@progbits => .section .data.rel.ro,"aw" => wrong: expected my_relro
; llc: mips -O2
$once = comdat any
$each = comdat nodeduplicate

@fixed = constant i32 1, section "mixed"
@changing = global i32 1, section "mixed"
@named_variable = global i32 1, section "named"
@twin = alias i32, ptr @named_variable
@data = global i32 2 #0
@zeros = global { i32, float } { i32 0, float 0.0 } #0
@number = constant i32 3 #0
@address = constant ptr @data #0
@kept = global i32 4
@once = linkonce_odr global i32 5, comdat
@each = global i32 6, comdat
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr @once }]

define void @start() {
  store i32 0, ptr @once
  ret void
}

attributes #0 = { "bss-section"="my_bss" "data-section"="my_data" "relro-section"="my_relro" "rodata-section"="my_rodata" }
