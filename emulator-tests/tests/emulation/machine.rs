//! What follows selection, at its limits: few registers, huge frames, far branches, long argument
//! lists, and assembly text that must make the same program as the object.

use crate::support::{agree, assemble, output, repository, section};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, Error, Level, NoObserver, Options, Target};
use lockstep_emulator::Emulator;
use lockstep_ir::llvm;
use object::{Object, ObjectSymbol};
use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;

pub fn options(level: Level, registers: Option<u8>, branch_range: Option<u32>) -> Options {
    let mut options = Options::default();
    (options.level, options.registers, options.branch_range) = (level, registers, branch_range);
    options.check = true;
    options
}

/// The object and the assembly text.
pub fn compile(
    target: &'static Target,
    options: Options,
    text: &str,
) -> Result<(Vec<u8>, String), Error> {
    let module = llvm::parse(text).unwrap_or_else(|error| panic!("{}", error.render("", text)));
    let compiler = Compiler::new(target, RuleSet::builtin(), options);
    let code = module.definitions().map(|id| compiler.compile(&module, id, &mut NoObserver));
    let code: Vec<_> = code.collect::<Result<_, _>>()?;
    Ok((compiler.object(&module, &code)?, compiler.assembly(&module, &code)?))
}

/// Runs `text` on every target, and returns each one's assembly.
fn run(options: &Options, text: &str) -> [String; 3] {
    Target::all().map(|target| {
        let (object, assembly) = compile(target, options.clone(), text).unwrap();
        let (_, uncompared) = agree(&mut Emulator::new(target), target, text, &object, 8);
        assert_eq!(uncompared, [""; 0]);
        assembly
    })
}

fn programs() -> [String; 6] {
    [
        "machine/copies",
        "machine/data",
        "machine/frames",
        "emulation/calls",
        "emulation/memory",
        "emulation/typical",
    ]
    .map(|name| std::fs::read_to_string(repository().join(format!("corpus/{name}.ll"))).unwrap())
}

#[test]
fn few_registers_and_short_branches() {
    for text in programs() {
        for level in [Level::O0, Level::O2] {
            for (registers, range) in [(None, None), (Some(0), Some(0)), (Some(8), Some(16))] {
                run(&options(level, registers, range), &text);
            }
        }
    }
}

/// A loop around `count` stores, which a bit test skips on even turns.
fn long_loop(count: usize) -> String {
    let stores = "  store volatile i32 %turn, ptr %slot\n".repeat(count);
    format!(
        "; run: f() == 3
define i32 @f() {{
entry:
  %slot = alloca i32
  br label %head
head:
  %turn = phi i32 [ 0, %entry ], [ %next, %latch ]
  %odd = trunc i32 %turn to i1
  br i1 %odd, label %body, label %latch
body:
{stores}  br label %latch
latch:
  %next = add i32 %turn, 1
  %again = icmp ult i32 %next, 5
  br i1 %again, label %head, label %done
done:
  %last = load i32, ptr %slot
  ret i32 %last
}}"
    )
}

/// AArch64's bit tests reach 2^13 instructions, and MIPS's branches 2^15.
#[test]
fn branches_around_the_end_of_their_range() {
    let lengths =
        |text: &str| run(&options(Level::O2, None, None), text).map(|it| it.lines().count());
    for (limit, target) in [(1 << 13, 0), (1 << 15, 1)] {
        let extra =
            [limit - 16, limit - 2, limit].map(|count| lengths(&long_loop(count))[target] - count);
        assert!(extra[0] < extra[2], "the longest loop needs longer branches: {extra:?}");
    }
}

/// A switch whose eight cases each store `count` times.
fn long_switch(count: usize) -> String {
    let case = |n: usize| {
        let stores = format!("  store volatile i32 %key, ptr %at{n}\n").repeat(count);
        format!(
            "case{n}:\n  %at{n} = getelementptr i32, ptr %slot, i32 {n}\n{stores}  ret i32 {}\n",
            n * n
        )
    };
    let labels: String = (0..8).map(|n| format!("i32 {n}, label %case{n} ")).collect();
    let runs: String = (0..8).map(|n| format!("; run: f({n}) == {}\n", n * n)).collect();
    format!(
        "{runs}define i32 @f(i32 %key) {{
  %slot = alloca [8 x i32]
  switch i32 %key, label %other [ {labels}]
other:
  ret i32 -1
{}}}",
        (0..8).map(case).collect::<String>()
    )
}

#[test]
fn jump_tables_have_the_shortest_entries_that_reach() {
    for (count, range, words) in [(1, None, 2), (30, None, 4), (30, Some(16), 8)] {
        for assembly in run(&options(Level::O2, None, range), &long_switch(count)) {
            assert_eq!(assembly.matches(".long").count(), words, "{assembly}");
        }
    }
}

#[test]
fn hundreds_of_arguments() {
    let list = |each: &dyn Fn(usize) -> String| (0..600).map(each).collect::<Vec<_>>().join(", ");
    let (parameters, arguments) = (list(&|n| format!("i64 %p{n}")), list(&|n| format!("i64 {n}")));
    let text = format!(
        "; run: caller() == 590
define i64 @callee({parameters}) {{
  %difference = sub i64 %p599, %p9
  ret i64 %difference
}}
define i64 @caller() {{
  %result = call i64 @callee({arguments})
  ret i64 %result
}}"
    );
    for level in [Level::O0, Level::O2] {
        run(&options(level, None, None), &text);
    }
}

#[test]
fn what_an_object_cannot_hold_is_refused() {
    let slots: String = (0..3)
        .map(|n| format!("%s{n} = alloca [1000000000 x i8]\nstore volatile i8 0, ptr %s{n}\n"))
        .collect();
    let frame = format!("define void @f() {{\n{slots}ret void\n}}");
    let local = "@a = thread_local global i8 0\n@b = global ptr @a";
    let narrow = "@a = global i8 0\n@b = global i16 ptrtoint (ptr @a to i16)";
    for (text, reason) in [(&*frame, "stack frame"), (local, "relocation"), (narrow, "relocation")]
    {
        let Err(Error::Unsupported(error)) = compile(Target::all()[1], Options::default(), text)
        else {
            panic!("{text} was not refused")
        };
        assert!(error.feature.contains(reason), "{error}");
    }
    assert!(compile(Target::all()[0], Options::default(), &frame).is_ok());
}

const SECTIONS: [&str; 13] = [
    ".text",
    "own.text",
    ".rodata",
    ".rodata.cst*",
    ".tdata",
    ".init_array",
    ".fini_array",
    ".data.rel.ro",
    ".data",
    "own.data",
    ".got",
    ".MIPS.abiflags",
    ".bss",
];

/// Linking removes what may differ: how a local symbol is named, and the order of sections and symbols.
fn link(object: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.o"), object).unwrap();
    let place =
        |files: &str| format!("{} ALIGN(0x1000) : {{ *({files}) }}\n", files.trim_end_matches('*'));
    let placed = SECTIONS.map(place).concat();
    let script = format!("SECTIONS {{ . = 0x10000; {placed} /DISCARD/ : {{ *(.reginfo) }} }}");
    std::fs::write(folder.path().join("script"), script).unwrap();
    let mut linker = Command::new("ld.lld-22");
    linker.args([
        "a.o",
        "-Tscript",
        "--unresolved-symbols=ignore-all",
        "-e0",
        "-znorelro",
        "--no-relax",
    ]);
    // Entries of the global offset table come in the order that symbols are first named.
    let file = object::File::parse(object).unwrap();
    let globals = file.symbols().filter(ObjectSymbol::is_global);
    let sorted: BTreeSet<&str> = globals.map(|symbol| symbol.name().unwrap()).collect();
    linker.args(sorted.into_iter().flat_map(|name| ["-u", name]));
    let output = linker.current_dir(&folder).output().expect("lld is missing; run ci/setup");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(folder.path().join("a.out")).unwrap()
}

/// For each address at which they change, the rules that find the caller's registers.
fn unwind_rows(program: &[u8]) -> Vec<String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(program).unwrap();
    let dump = output("llvm-dwarfdump-22", &["--eh-frame", file.path().to_str().unwrap()], "");
    let dump = String::from_utf8(dump).unwrap();
    dump.lines().filter(|line| line.contains(": CFA=")).map(str::to_owned).collect()
}

pub fn assert_same_program(target: &Target, object: &[u8], assembly: &str) {
    let (ours, theirs) = (link(object), link(&assemble(target, assembly)));
    for name in SECTIONS.map(|name| name.trim_end_matches('*')) {
        assert!(section(&ours, name) == section(&theirs, name), "{name} differs on {target:?}");
    }
    assert_eq!(unwind_rows(&ours), unwind_rows(&theirs));
}

#[test]
fn assembly_is_the_same_as_the_object() {
    for (text, target) in programs().iter().flat_map(|text| Target::all().map(|it| (text, it))) {
        for options in [options(Level::O2, None, None), options(Level::O0, None, Some(8))] {
            let (object, assembly) = compile(target, options, text).unwrap();
            assert_same_program(target, &object, &assembly);
        }
    }
}

#[test]
fn distances_in_data_are_relocated() {
    for target in Target::all() {
        let word = format!("i{}", target.layout().pointer_width);
        let distance = |to| {
            let whole = format!(
                "{word} sub ({word} ptrtoint (ptr {to} to {word}), {word} ptrtoint (ptr @table to {word}))"
            );
            if word == "i32" { whole } else { format!("i32 trunc ({whole} to i32)") }
        };
        let (first, second) = (distance("@far"), distance("getelementptr (i8, ptr @far, i32 3)"));
        let text = format!(
            "@far = hidden global i64 1\n@table = hidden constant [2 x i32] [{first}, {second}]"
        );
        let (object, assembly) = compile(target, Options::default(), &text).unwrap();
        // The linker puts `@far` one page after the table.
        let bytes = if target.layout().big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        for object in [object, assemble(target, &assembly)] {
            assert_eq!(section(&link(&object), ".rodata"), [0x1000, 0x1003].map(bytes).concat());
        }
    }
}
