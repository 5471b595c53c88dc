//! llc's code agrees with the interpreter: no false alarm, and few functions with no compared run.

use crate::support::{agree, filter, llc, repository};
use lockstep_codegen::Target;
use lockstep_emulator::Emulator;
use lockstep_ir::llvm;

/// Runs the files of a folder of the corpus that have only supported functions.
fn agree_on_folder(folder: &str, configurations: &[&[&str]]) {
    let mut emulators = Target::all().map(Emulator::new);
    let mut files = 0;
    for entry in std::fs::read_dir(repository().join("corpus").join(folder)).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let module =
            llvm::parse(&text).unwrap_or_else(|error| panic!("{}", error.render(folder, &text)));
        if module.functions.values().any(|function| matches!(function.body, Some(Err(_)))) {
            continue;
        }
        files += 1;
        for (target, emulator) in Target::all().into_iter().zip(&mut emulators) {
            for options in configurations {
                println!("{} {options:?}", path.display());
                let (_, uncompared) =
                    agree(emulator, target, &text, &llc(target, options, &text), 32);
                assert_eq!(uncompared, [""; 0]);
            }
        }
    }
    assert!(files > 0);
}

#[test]
fn cases() {
    agree_on_folder("cases", &[&["-O2"]]);
}

#[test]
fn memory_calls_and_relocations() {
    agree_on_folder("emulation", &[&["-O0"], &["-O2"], &["-O2", "-relocation-model=static"]]);
}

fn agree_on_c(target: &'static Target, level: &str, files: &[&str]) {
    let mut emulator = Emulator::new(target);
    let (mut total, mut uncompared) = (0, Vec::new());
    for file in files {
        let path = repository().join(".deps/c-sources").join(file);
        let flags = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-S", "-emit-llvm", "-target"];
        let arguments = [&flags[..], &[target.triple(), path.to_str().unwrap()]].concat();
        let text = String::from_utf8(filter("clang-22", &arguments, "")).unwrap();
        let (count, missed) =
            agree(&mut emulator, target, &text, &llc(target, &[level], &text), 16);
        total += count;
        uncompared.extend(missed);
    }
    println!("{} of {total} functions had no compared run: {uncompared:#?}", uncompared.len());
    assert!(uncompared.len() * 10 <= total && total > 0, "{uncompared:#?}");
}

const ZLIB: [&str; 3] =
    ["libz-sys/src/zlib/deflate.c", "libz-sys/src/zlib/inflate.c", "libz-sys/src/zlib/trees.c"];

#[test]
fn zlib_on_aarch64() {
    agree_on_c(crate::support::target("aarch64"), "-O2", &ZLIB);
}

#[test]
fn zlib_on_mips() {
    agree_on_c(crate::support::target("mips"), "-O2", &ZLIB);
}
