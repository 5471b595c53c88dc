//! Small C programs for what only a linker, a C library and a system can show. Each must print under
//! qemu what clang's build prints, however it is linked.

use crate::assembly::assert_same_program;
use crate::support::{compile, options, output, repository};
use lockstep_codegen::{Level, Target};
use std::path::Path;

fn clang(target: &Target, arguments: &[&str]) -> Vec<u8> {
    let triple = format!("--target={}", target.triple());
    let common = [&triple, "-O2", "-w", "-fdeclspec", "-ffp-contract=off", "-funwind-tables"];
    output("clang-22", &[&common, arguments].concat(), "")
}

fn link(target: &Target, input: &Path, how: &str, result: &Path) {
    let [input, result] = [input, result].map(|path| path.to_str().unwrap());
    let options = ["-fuse-ld=lld", "-Wl,-z,execstack", "-Wl,--eh-frame-hdr", "-lm"];
    clang(target, &[&[input, how, "-o", result], &options[..]].concat());
}

/// A shared library holds the whole program, `main` included.
fn link_and_run(target: &Target, input: &Path, how: &str, folder: &Path) -> String {
    let (library, program) = (folder.join("library.so"), folder.join("program"));
    if how == "-shared" {
        link(target, input, how, &library);
        link(target, &library, "-pie", &program);
    } else {
        link(target, input, how, &program);
    }
    let (qemu, root) = (format!("qemu-{target:?}"), format!("/usr/{target:?}-linux-gnu"));
    let arguments = ["120", &qemu, "-L", &root, program.to_str().unwrap()];
    String::from_utf8(output("timeout", &arguments, "")).unwrap()
}

/// Returns what the program prints on each target.
fn compare(name: &str) -> [String; 3] {
    let source = repository().join(format!("corpus/machine/{name}.c"));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ours.o");
    Target::all().map(|target| {
        let expected = link_and_run(target, &source, "-static", folder.path());
        for (how, model, options) in [
            ("-static", "-fPIE", options(Level::O2, None, None)),
            ("-pie", "-fPIE", options(Level::O0, None, None)),
            ("-shared", "-fPIC", options(Level::O2, Some(6), None)),
        ] {
            let text = clang(target, &[model, "-S", "-emit-llvm", "-o-", source.to_str().unwrap()]);
            let (object, assembly) =
                compile(target, options, str::from_utf8(&text).unwrap()).unwrap();
            std::fs::write(&path, &object).unwrap();
            assert_eq!(
                link_and_run(target, &path, how, folder.path()),
                expected,
                "{target:?} {how}"
            );
            assert_same_program(target, &object, &assembly);
        }
        expected
    })
}

#[test]
fn floats() {
    compare("floats");
}

#[test]
fn stack() {
    for printed in compare("stack") {
        assert!(printed.ends_with("walked 12345\n"), "{printed}");
    }
}

#[test]
fn threads() {
    compare("threads");
}

#[test]
fn symbols() {
    compare("symbols");
}
