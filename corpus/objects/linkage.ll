; What a linker reads of symbols and sections must be what the module says.
; llc: aarch64 -O2 -relocation-model=pic
; edit: .globl get => .local get => wrong: the binding of @get
; edit: .globl get => .weak get => wrong: the binding of @get
; edit: .weak shared => .globl shared => wrong: the binding of @shared
; edit: own: => .globl own | own: => wrong: the binding of @own
; edit: .hidden quiet => .text => wrong: the visibility of @quiet
; edit: get: => .hidden get | get: => wrong: the visibility of @get
; edit: get: => .weak outside | get: => wrong: the binding of @outside
; edit: get => got => wrong: @get: expected a definition
; edit: .type count,@object => .type count,@function => wrong: the symbol's type of @count
; edit: .size count, 4 => .size count, 2 => wrong: the size of @count
; edit: .size count, 4 => .size count, 5 => wrong: the size of @count
; edit: get: => .pushsection .data.more,"awT" | .popsection | get: => gap: thread-local flag
; edit: .data => .section .rodata => wrong: one that can be written
; edit: .data => .section .data.rel.ro,"aw" => wrong: one that can be written
; edit: .data => .section .notes,"w" => gap: not loaded
; edit: .data => .section .data.odd,"aw",@0x6fff0001 => gap: the type 0x6fff0001
; edit: .data => .section .data.odd,"0x100003" => gap: the flag 0x100000
; edit: .section special => .section other => wrong: the section of @placed
; edit: .p2align 6, 0x0 => .p2align 2 => wrong: the address of @placed
; edit: "axG",@progbits,shared,comdat => "ax",@progbits => wrong: the comdat of @shared
; edit: .section .rodata,"a",@progbits => .section .rodata.cst4,"aM",@progbits,4 => wrong: not merged
; edit: .section .init_array,"aw",@init_array => .section .fixed,"a" => wrong: the dynamic loader cannot write
; edit: .byte 9 => .byte 8 => wrong: byte 70000 of the initial @long
; edit: adrp x8, :got:count | ldr x8, [x8, :got_lo12:count] => adrp x8, count | add x8, x8, :lo12:count => wrong: another library
; edit: get: => .globl malloc | malloc: | get: => gap: defines `malloc`
; edit: get: => .section .init,"ax" | brk 1 | .text | get: => gap: start-up code
; edit: .type get,@function => .type get,@gnu_indirect_function => gap: the type 10
; edit: get: => get: | movz x9, :abs_g0:own => gap: R_AARCH64_MOVW_UABS_G0
; llc: aarch64 -O2 -use-ctors
; llc: mips -O2
; edit: .globl count => .local count => wrong: the binding of @count
$shared = comdat any

@count = global i32 1
@own = internal global i32 2
@limit = constant i32 3
@placed = global i32 4, section "special", align 64
@long = global { [70000 x i8], i8 } { [70000 x i8] zeroinitializer, i8 9 }
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @quiet, ptr null }]

declare void @outside()

define i32 @get() {
  %r = load i32, ptr @count
  ret i32 %r
}

define hidden void @quiet() {
  store i32 0, ptr @own
  call void @outside()
  ret void
}

define linkonce_odr i32 @shared() comdat {
  ret i32 1
}
