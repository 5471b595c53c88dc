//! llc's code agrees with the interpreter: no false alarm, and few functions with no compared run.

use crate::support::{agree_from, emulator_for, filter, llc, repository};
use lockstep_codegen::Target;
use lockstep_ir::llvm;
use lockstep_platform::Toolchain;

/// llc 22 has the fault that this case is about.
const MISCOMPILED: &str = "fcmp-select-signed-zero.ll";

/// Runs the files of a folder of the corpus that have only supported functions.
fn agree_on_folder(folder: &str, configurations: &[&[&str]]) {
    let mut emulators = Target::all().map(emulator_for);
    let mut files = 0;
    for entry in std::fs::read_dir(repository().join("corpus").join(folder)).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "ll") || path.ends_with(MISCOMPILED)
        {
            continue;
        }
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
                let (toolchain, object) = (Toolchain::llc(options), llc(target, options, &text));
                let (_, uncompared) = agree_from(toolchain, emulator, target, &text, &object, 32);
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

/// Gives the number of functions, and those with no compared run.
fn agree_on_c(target: &'static Target, files: &[&str]) -> (usize, Vec<String>) {
    let mut emulator = emulator_for(target);
    let (mut total, mut uncompared) = (0, Vec::new());
    for file in files {
        let path = repository().join(file);
        let flags = ["-O2", "-fPIC", "-w", "-S", "-emit-llvm", "-target"];
        let arguments = [&flags[..], &[target.triple(), path.to_str().unwrap()]].concat();
        let text = String::from_utf8(filter("clang-22", &arguments, "")).unwrap();
        let (toolchain, object) = (Toolchain::llc(&["-O2"]), llc(target, &["-O2"], &text));
        let (count, missed) = agree_from(toolchain, &mut emulator, target, &text, &object, 16);
        total += count;
        uncompared.extend(missed);
    }
    (total, uncompared)
}

fn agree_on_zlib(name: &str) {
    let (total, uncompared) = agree_on_c(crate::support::target(name), &ZLIB);
    assert!(uncompared.len() * 10 <= total && total > 0, "{uncompared:#?}");
}

#[test]
fn variadic_functions() {
    for target in Target::all() {
        assert_eq!(agree_on_c(target, &["corpus/emulation/variadic.c"]), (7, Vec::new()));
    }
}

const ZLIB: [&str; 3] = [
    ".deps/c-sources/libz-sys/src/zlib/deflate.c",
    ".deps/c-sources/libz-sys/src/zlib/inflate.c",
    ".deps/c-sources/libz-sys/src/zlib/trees.c",
];

#[test]
fn zlib_on_aarch64() {
    agree_on_zlib("aarch64");
}

#[test]
fn zlib_on_mips() {
    agree_on_zlib("mips");
}
