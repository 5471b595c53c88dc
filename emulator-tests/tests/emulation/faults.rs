//! Every check can fail: right code agrees, and the same code with one fault does not.

use crate::support::{emulator_for, filter, llc, target};
use lockstep_codegen::Target;
use lockstep_emulator::{Emulator, Kind, Mismatch, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{Random, SetAside};
use lockstep_ir::llvm::{self, Module};
use object::{Object, ObjectSection};

fn assemble(target: &Target, body: &str) -> Vec<u8> {
    let mips = ".abicalls\n.set mips32r2\n.set noreorder\n";
    let prefix = if target.name() == "aarch64" { "" } else { mips };
    let text =
        format!("{prefix}.text\n.globl f\n.type f, @function\nf:\n{}\n", body.replace(';', "\n"));
    filter(
        "llvm-mc-22",
        &["-filetype=obj", "-position-independent", "-triple", target.triple()],
        &text,
    )
}

fn text_range(object: &[u8]) -> std::ops::Range<usize> {
    let file = object::File::parse(object).unwrap();
    let (start, size) = file.section_by_name(".text").unwrap().file_range().unwrap();
    start as usize..(start + size) as usize
}

/// The first mismatch of `@f` on generated inputs. Without one, some run must have agreed.
fn first_mismatch(emulator: &mut Emulator, module: &Module, object: &[u8]) -> Option<Mismatch> {
    let (mut program, function) =
        (emulator.load(module, object).unwrap(), module.function_named("f").unwrap());
    let mut agreed = false;
    for arguments in program.inputs(function, 0, 32) {
        match program.run(function, &arguments).verdict {
            Verdict::Mismatch(mismatch) => {
                let again = program.run(function, &arguments).verdict;
                assert_eq!(again, Verdict::Mismatch(mismatch.clone()), "a finding replays");
                return Some(mismatch);
            }
            verdict => agreed |= verdict == Verdict::Agreed,
        }
    }
    assert!(agreed);
    None
}

/// Each fault replaces a part of `right`, and must be reported with this kind and these words.
fn catches(name: &str, text: &str, right: &str, faults: &[(&str, &str, Kind, &str)]) {
    let (target, module) = (target(name), llvm::parse(text).unwrap());
    let (mut emulator, right_object) = (emulator_for(target), assemble(target, right));
    for &(old, new, kind, words) in faults {
        assert_eq!(first_mismatch(&mut emulator, &module, &right_object), None);
        assert!(right.contains(old), "{old}");
        let found =
            first_mismatch(&mut emulator, &module, &assemble(target, &right.replacen(old, new, 1)));
        let found = found.unwrap_or_else(|| panic!("`{new}` for `{old}` is not caught"));
        assert!(found.kind == kind && found.to_string().contains(words), "`{new}`: {found:?}");
    }
}

const ADD: &str = "define signext i8 @f(i8 %a, i8 %b) {\n %r = add i8 %a, %b\n ret i8 %r\n}";

#[test]
fn leaf_on_aarch64() {
    catches(
        "aarch64",
        ADD,
        "add w0, w0, w1; sxtb w0, w0; ret",
        &[
            ("add", "sub", Kind::Miscompile, "the result"),
            ("sxtb w0, w0", "nop", Kind::Abi, "the extension of the result"),
            ("sxtb", "uxtb", Kind::Abi, "the extension of the result"),
            ("ret", "mov x21, x0; ret", Kind::Abi, "x21"),
            ("ret", "mov w29, w29; ret", Kind::Abi, "x29"),
            ("ret", "sub sp, sp, 16; ret", Kind::Abi, "sp on return"),
            ("ret", "str x0, [sp]; ret", Kind::Abi, "the caller's stack"),
            ("ret", "b .", Kind::Hang, "no end"),
            ("ret", "nop", Kind::Miscompile, "exception"),
            ("ret", "brk 1", Kind::Miscompile, "a trap"),
            ("ret", "br x9", Kind::Miscompile, "a jump to"),
            ("ret", "ldr x1, [x9]; ret", Kind::Miscompile, "a read in the code from @f+0x0"),
            ("ret", "ldrb w1, [sp, -9]; add w0, w0, w1; ret", Kind::Miscompile, "the result"),
            ("ret", "cinc w0, w0, mi; ret", Kind::Miscompile, "the result"),
        ],
    );
}

#[test]
fn leaf_on_mips() {
    catches(
        "mips",
        ADD,
        "addu $2, $4, $5; jr $31; seb $2, $2",
        &[
            ("seb $2, $2", "nop", Kind::Abi, "the extension of the result"),
            ("jr", "move $17, $2; jr", Kind::Abi, "$s1"),
            ("jr", "sw $2, 16($29); jr", Kind::Abi, "the caller's stack"),
            ("jr", "mflo $3; addu $2, $2, $3; jr", Kind::Miscompile, "the result"),
            ("jr $31", "jr $8", Kind::Miscompile, ""),
            ("jr $31", "li $8, 4096; jr $8", Kind::Miscompile, "a jump to 0x1000"),
            ("jr $31", "jr $29", Kind::Miscompile, "a jump to"),
            ("jr $31", "addiu $8, $25, 2; jr $8", Kind::Miscompile, "exception"),
            ("jr $31", "1: b 1b", Kind::Hang, "no end"),
            ("seb $2, $2", "lw $2, 1($29)", Kind::Miscompile, "exception"),
            ("seb $2, $2", "sw $2, 0($0)", Kind::Miscompile, "a write"),
            ("seb $2, $2", "break", Kind::Miscompile, "a trap"),
        ],
    );
}

const QUOTIENT: &str = "define double @f(double %a, double %b) {\n %q = fdiv double %a, %b\n %r = fneg double %q\n ret double %r\n}";

#[test]
fn float_registers() {
    catches(
        "aarch64",
        QUOTIENT,
        "fdiv d0, d0, d1; fneg d0, d0; mov v8.d[1], x0; ret",
        &[
            ("fneg", "fabs", Kind::Miscompile, "the result"),
            ("v8.d[1]", "v8.d[0]", Kind::Abi, "d8"),
            (
                "fneg d0, d0",
                "fneg d0, d0; orr v0.8b, v0.8b, v20.8b",
                Kind::Miscompile,
                "the result",
            ),
        ],
    );
    catches(
        "mips",
        QUOTIENT,
        "div.d $f0, $f12, $f14; jr $31; neg.d $f0, $f0",
        &[
            ("$f14", "$f16", Kind::Miscompile, "the result"),
            ("jr", "mtc1 $4, $f21; jr", Kind::Abi, "$f21"),
            ("jr", "movt.d $f0, $f12, $fcc3; jr", Kind::Miscompile, "the result"),
        ],
    );
    let text = "declare void @g()\ndefine <2 x i64> @f(<2 x i64> %a) {\n call void @g()\n ret <2 x i64> %a\n}";
    catches(
        "aarch64",
        text,
        "str x30, [sp, -32]!; stp d8, d9, [sp, 16]; mov v8.16b, v0.16b; dup d9, v0.d[1]; bl g; \
         zip1 v0.2d, v8.2d, v9.2d; ldp d8, d9, [sp, 16]; ldr x30, [sp], 32; ret",
        &[("zip1 v0.2d, v8.2d, v9.2d", "mov v0.16b, v8.16b", Kind::Miscompile, "the result")],
    );
}

#[test]
fn a_nan_may_be_any_nan_but_nothing_else() {
    let text = "define float @f(ptr %p) {\n %n = fdiv float 0.0, 0.0\n store float %n, ptr %p\n \
                %back = load float, ptr %p\n %r = fadd float %back, 1.0\n ret float %r\n}";
    catches(
        "aarch64",
        text,
        "mov w1, 0xffffffff; str w1, [x0]; mov w2, 0x7fa00000; fmov s0, w2; ret",
        &[
            ("0xffffffff", "0xff800000", Kind::Miscompile, "a NaN, got 0xff800000"),
            ("0x7fa00000", "0x7f800000", Kind::Miscompile, "the result: expected a NaN"),
        ],
    );
}

#[test]
fn unicorns_wrong_narrowing_is_no_finding() {
    let text = "define float @f(double %x) {\n %r = fptrunc double %x to float\n ret float %r\n}";
    let (mips, module) = (target("mips"), llvm::parse(text).unwrap());
    let (mut emulator, object) = (emulator_for(mips), assemble(mips, "jr $31; cvt.s.d $f0, $f12"));
    let (mut program, function) =
        (emulator.load(&module, &object).unwrap(), module.function_named("f").unwrap());
    let mut verdict = |bits| program.run(function, &[Bits::new(64, bits)]).verdict;
    assert!(matches!(verdict(0xfff0_0000_0000_0010), Verdict::SetAside(SetAside::Unsupported(_))));
    assert_eq!(verdict(0xfff0_0000_2000_0000), Verdict::Agreed);
}

/// The two results round differently on most inputs, and nothing else is allowed.
#[test]
fn each_fmuladd_may_fuse_or_not() {
    let text = "define double @f(double %a, double %b) {\n %p = fmul double %a, %b\n %n = fneg double %p\n \
                %x = call double @llvm.fmuladd.f64(double %a, double %b, double %n)\n \
                %r = call double @llvm.fmuladd.f64(double %a, double %b, double %x)\n \
                %d = fsub double %r, %p\n %s = fadd double %d, %x\n ret double %s\n}";
    for first in ["fnmsub d3, d0, d1, d2", "fsub d3, d2, d2"] {
        for second in ["fmadd d4, d0, d1, d3", "fadd d4, d2, d3"] {
            let right = format!(
                "fmul d2, d0, d1; {first}; {second}; fsub d4, d4, d2; fadd d0, d4, d3; ret"
            );
            let faults = [(
                "ret",
                "fmov x0, d0; eor x0, x0, 1; fmov d0, x0; ret",
                Kind::Miscompile,
                "the result",
            )];
            catches("aarch64", text, &right, &faults);
        }
    }
}

#[test]
fn an_atomic_word_keeps_its_other_bytes() {
    let text = "@v = internal global [4 x i8] c\"abcd\", align 4\ndefine void @f() {\n atomicrmw or ptr @v, i8 2 monotonic\n ret void\n}";
    catches(
        "aarch64",
        text,
        "adrp x0, v; add x0, x0, :lo12:v; 1: ldxr w1, [x0]; orr w1, w1, 2; stxr w2, w1, [x0]; cbnz w2, 1b; ret; \
         .data; .p2align 2; v: .ascii \"abcd\"",
        &[("w1, 2", "w1, 0x02020202", Kind::Miscompile, "the byte at @v+3")],
    );
}

#[test]
fn arguments_in_memory() {
    let text = "declare void @g(ptr byval([6 x i32]) align 4)\ndefine void @f(ptr %p) {\n call void @g(ptr byval([6 x i32]) align 4 %p)\n ret void\n}";
    catches(
        "aarch64",
        text,
        "sub sp, sp, 32; str x30, [sp, 24]; ldp x1, x2, [x0]; ldr x3, [x0, 16]; stp x1, x2, [sp]; \
         str x3, [sp, 16]; bl g; ldr x30, [sp, 24]; add sp, sp, 32; ret",
        &[("str x3,", "str w3,", Kind::Miscompile, "at the call to @g")],
    );
    let text = "define i32 @f(i32 %n, ...) {\n %list = alloca ptr\n call void @llvm.va_start(ptr %list)\n \
                %next = load ptr, ptr %list\n %r = load i32, ptr %next\n ret i32 %r\n}";
    catches(
        "mips",
        text,
        "jr $31; move $2, $5",
        &[("move $2, $5", "lw $2, 4($29)", Kind::Miscompile, "the result")],
    );
}

#[test]
fn aliases_and_constructors() {
    let text = "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 101, ptr @f, ptr null}]\n\
                @other = internal alias void (), ptr @f\ndefine void @f() {\n ret void\n}";
    catches(
        "aarch64",
        text,
        "other: nop; ret; .section .init_array.101, \"aw\"; .quad f",
        &[
            ("other: nop;", "nop; other:", Kind::Miscompile, "the address of @other"),
            (".101", "", Kind::Miscompile, "@f at priority 101"),
        ],
    );
}

#[test]
fn a_block_of_any_length_runs() {
    let right = "addu $2, $4, $5; .rept 1500; nop; .endr; .rept 1500; move $3, $2; .endr; jr $31; seb $2, $3";
    catches("mipsel", ADD, right, &[("jr $31", "nop", Kind::Miscompile, "a trap")]);
    let right = "0: addu $2, $4, $5; .rept 500; bne $4, $4, 0b; nop; .endr; jr $31; seb $2, $2";
    let far = "lui $8, 1; addu $8, $8, $25; jr $8";
    catches("mips", ADD, right, &[("jr $31", far, Kind::Miscompile, "a jump to")]);
}

#[test]
fn unspecified_bits_are_junk() {
    let text = "define i64 @f(i1 %a, i32 %b) {\n %x = zext i1 %a to i64\n %y = zext i32 %b to i64\n %r = add i64 %x, %y\n ret i64 %r\n}";
    catches(
        "aarch64",
        text,
        "and x0, x0, 0xff; add x0, x0, w1, uxtw; ret",
        &[
            ("0xff", "0x1ff", Kind::Miscompile, "the result"),
            ("w1, uxtw", "x1", Kind::Miscompile, "the result"),
        ],
    );
}

#[test]
fn accesses_are_exact_to_the_byte() {
    let text = "define void @f(ptr %p) {\n %a = load i24, ptr %p, align 1\n %b = xor i24 %a, 257\n store i24 %b, ptr %p, align 1\n ret void\n}";
    catches(
        "aarch64",
        text,
        "ldrh w1, [x0]; mov w2, 257; eor w1, w1, w2; strh w1, [x0]; ret",
        &[
            ("ldrh", "ldr", Kind::Miscompile, "a read in the code from @f+0x0"),
            ("strh", "str", Kind::Miscompile, "a write in the code from @f+0x0"),
            ("strh", "strb", Kind::Miscompile, "the byte at"),
            ("ret", "strb w1, [x0, -1]; ret", Kind::Miscompile, "a write"),
            ("ldrh", "mov w0, w0; ldrh", Kind::Miscompile, "a read"),
        ],
    );
}

#[test]
fn variables() {
    let text = "@v = internal global [3 x i8] c\"abc\", align 4\n@w = internal global i8 1\ndefine void @f(i8 %x) {\n store i8 %x, ptr @v\n ret void\n}";
    let right = "adrp x1, v; add x1, x1, :lo12:v; strb w0, [x1]; ret; .data; .p2align 2; v: .ascii \"abc\"; w: .byte 1";
    catches(
        "aarch64",
        text,
        right,
        &[
            ("ret", "ldrb w0, [x1, 3]; strb w0, [x1, 3]; ret", Kind::Miscompile, "1 bytes at @w"),
            ("abc", "abd", Kind::Miscompile, "byte 2 of the initial @v"),
            (".p2align 2", ".byte 0", Kind::Miscompile, "the address of @v"),
        ],
    );
}

const CALLS: &str = "
    declare i32 @g(i8 zeroext)
    declare void @h()
    define i32 @f(i8 %x) {
      %r = call i32 @g(i8 %x)
      call void @h()
      ret i32 %r
    }";

#[test]
fn calls_on_aarch64() {
    let right = "stp x19, x30, [sp, -16]!; uxtb w0, w0; bl g; mov w19, w0; bl h; mov w0, w19; ldp x19, x30, [sp], 16; ret";
    catches(
        "aarch64",
        CALLS,
        right,
        &[
            ("bl g", "bl h", Kind::Miscompile, "expected a call to @g, got a call to @h"),
            ("bl h", "nop", Kind::Miscompile, "expected a call to @h, got a return"),
            ("bl h", "bl h; bl h", Kind::Miscompile, "expected no more calls"),
            ("uxtb w0, w0", "and w0, w0, 127", Kind::Miscompile, "argument 1 of the call to @g"),
            ("uxtb w0, w0", "nop", Kind::Abi, "the extension of argument 1"),
            ("bl h", "sub sp, sp, 8; bl h; add sp, sp, 8", Kind::Abi, "a multiple of 16"),
            ("bl h", "mov w9, w0; bl h; mov w19, w9", Kind::Miscompile, "the result"),
            ("bl h", "str w0, [sp, -8]; bl h; ldr w19, [sp, -8]", Kind::Abi, "below the stack"),
            ("bl h", "cmp w0, w0; bl h; cinc w19, w19, ne", Kind::Miscompile, "the result"),
        ],
    );
}

#[test]
fn calls_on_mips() {
    let right = "lui $28, %hi(_gp_disp); addiu $28, $28, %lo(_gp_disp); addu $28, $28, $25
        addiu $29, $29, -32; sw $31, 28($29); sw $28, 24($29)
        lw $25, %call16(g)($28); jalr $25; andi $4, $4, 255
        lw $28, 24($29); lw $25, %call16(h)($28); jalr $25; sw $2, 16($29)
        lw $2, 16($29); lw $31, 28($29); jr $31; addiu $29, $29, 32";
    catches(
        "mipsel",
        CALLS,
        right,
        &[
            ("lw $28, 24($29)", "nop", Kind::Miscompile, ""),
            ("-32", "-36", Kind::Abi, "a multiple of 8"),
            (
                "lw $25, %call16(h)($28); jalr $25",
                "lw $8, %call16(h)($28); jalr $8",
                Kind::Abi,
                "the callee's address",
            ),
            (
                "sw $2, 16($29)\n        lw $2, 16",
                "sw $2, 12($29); lw $2, 12",
                Kind::Miscompile,
                "the result",
            ),
        ],
    );
}

#[test]
fn memory_around_a_call() {
    let text = "declare void @g(ptr)\ndefine i8 @f(ptr %p) {\n store i8 5, ptr %p\n call void @g(ptr %p)\n %r = load i8, ptr %p\n ret i8 %r\n}";
    let right = "stp x0, x30, [sp, -16]!; mov w1, 5; strb w1, [x0]; bl g; ldp x0, x30, [sp], 16; ldrb w0, [x0]; ret";
    catches(
        "aarch64",
        text,
        right,
        &[
            ("strb w1, [x0]", "nop", Kind::Miscompile, "at the call to @g"),
            ("ldrb w0, [x0]", "mov w0, 5", Kind::Miscompile, "the result"),
        ],
    );
}

#[test]
fn each_corrupted_instruction_word_is_a_miscompile() {
    let text = "define i32 @f(i32 %a, i32 %b) {\n %x = mul i32 %a, %b\n %y = xor i32 %x, %a\n %r = sub i32 %y, %b\n ret i32 %r\n}";
    let module = llvm::parse(text).unwrap();
    for target in Target::all() {
        let (mut emulator, object) = (emulator_for(target), llc(target, &["-O2"], text));
        assert_eq!(first_mismatch(&mut emulator, &module, &object), None);

        // This bit is in a source register of each of these instructions, the return included.
        let bit = if target.name() == "aarch64" { 5 } else { 21 };
        let byte = if target.layout().big_endian { 3 - bit / 8 } else { bit / 8 };
        for word in text_range(&object).step_by(4) {
            let mut corrupted = object.clone();
            corrupted[word + byte] ^= 1 << (bit % 8);
            let kind = first_mismatch(&mut emulator, &module, &corrupted).map(|found| found.kind);
            assert_eq!(kind, Some(Kind::Miscompile), "{} at {word}", target.name());
        }
    }
}

/// Whatever the code does, the engine survives it and is as good as new.
#[test]
fn random_code_leaves_no_trace() {
    let (module, mut random) = (llvm::parse(ADD).unwrap(), Random::new(0));
    let function = module.function_named("f").unwrap();
    for target in Target::all() {
        let (mut emulator, right) = (emulator_for(target), llc(target, &["-O2"], ADD));
        let mut object = assemble(target, ".zero 32");
        let code = text_range(&object);
        let mut caught = 0;
        for _ in 0..150 {
            object[code.clone()].fill_with(|| random.next_u64() as u8);
            let run = emulator
                .load(&module, &object)
                .unwrap()
                .run(function, &[Bits::new(8, 100), Bits::new(8, 9)]);
            caught += usize::from(matches!(run.verdict, Verdict::Mismatch(_)));
            assert_eq!(
                first_mismatch(&mut emulator, &module, &right),
                None,
                "after {:x?}",
                &object[code.clone()]
            );
        }
        assert_eq!(caught, 150);
    }
}

#[test]
fn a_run_line_names_the_side_that_differs() {
    let (target, module) = (target("aarch64"), llvm::parse(ADD).unwrap());
    let mut emulator = emulator_for(target);
    for (operation, stated, report) in [
        ("add", 9, "from both sides: expected 0x9, got 0x8"),
        ("sub", 8, "from the machine code: expected 0x8, got 0x2"),
        ("sub", 2, "from the interpreter: expected 0x2, got 0x8"),
        ("sub", 9, "from both sides: expected 0x9, got 0x8 interpreted and 0x2 emulated"),
    ] {
        let object = assemble(target, &format!("{operation} w0, w0, w1; sxtb w0, w0; ret"));
        let mut program = emulator.load(&module, &object).unwrap();
        let (function, arguments) =
            (module.function_named("f").unwrap(), [5, 3].map(|x| Bits::new(8, x)));
        let run = program.run_line(function, &arguments, Some(&Bits::new(8, stated)));
        assert!(
            matches!(&run.verdict, Verdict::Mismatch(found) if found.to_string().ends_with(report)),
            "{run:?}"
        );
    }
}

#[test]
fn what_cannot_be_compared_is_set_aside() {
    let missing = "define internal i8 @g() {\n ret i8 0\n}\ndefine i8 @f() {\n %r = call i8 @g()\n ret i8 %r\n}";
    let target = target("aarch64");
    for (text, code, reason) in [
        (missing, "b g", SetAside::Unsupported("@g has no machine code".into())),
        ("define i8 @f() {\n ret i8 poison\n}", "ret", SetAside::NothingToCompare),
    ] {
        let (module, mut emulator) = (llvm::parse(text).unwrap(), emulator_for(target));
        let mut program = emulator.load(&module, &assemble(target, code)).unwrap();
        assert_eq!(
            program.run(module.function_named("f").unwrap(), &[]).verdict,
            Verdict::SetAside(reason)
        );
    }
}

#[test]
fn a_bad_object_is_an_error() {
    let (aarch64, module) = (target("aarch64"), llvm::parse(ADD).unwrap());
    let mut emulator = emulator_for(aarch64);
    let mut error =
        |object: &[u8]| emulator.load(&module, object).err().map(|error| error.to_string());
    let unknown = error(&assemble(aarch64, "movz x0, :dtprel_g1:v")).unwrap();
    assert!(unknown.contains("R_AARCH64_TLSLD_MOVW_DTPREL_G1 against `v`"), "{unknown}");
    assert!(error(&assemble(target("mips"), "nop")).unwrap().contains("another target"));
    assert!(error(&assemble(aarch64, ".bss; .zero 1 << 40")).unwrap().contains("no room for .bss"));
    let object = assemble(aarch64, "adrp x0, :got:v; bl g; .data; v: .quad f");
    assert_eq!(error(&object), None);
    assert!((0..object.len()).all(|length| error(&object[..length]).is_some()));
    let spoiled =
        (0..object.len()).flat_map(|at| [(at, 0x01), (at, 0xff)]).filter(|&(at, mask)| {
            let mut object = object.clone();
            object[at] ^= mask;
            error(&object).is_some()
        });
    assert!(spoiled.count() > 0);
}
