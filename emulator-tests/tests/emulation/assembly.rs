//! Our assembly text and our object must link to the same program.

use crate::support::{assemble, compile, options, output, programs, section};
use lockstep_codegen::{Level, Options, Target};
use object::{Object, ObjectSymbol};
use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;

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
