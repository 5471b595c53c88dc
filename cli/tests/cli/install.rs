//! The binary away from the checkout, and what it says when Z3 is missing or old.

use crate::support::{Folder, checkout, finish};

const PROGRAM: &str = "define i8 @f(i8 %x) {\n  %r = mul i8 %x, 6\n  ret i8 %r\n}\n";

fn with_z3(folder: &Folder, library: &str, arguments: &str) -> crate::support::Outcome {
    finish(folder.command(arguments).env("LOCKSTEP_Z3", library).spawn().unwrap())
}

#[test]
fn a_missing_z3_is_named_with_the_remedy_and_compiling_needs_none() {
    let folder = Folder::with("f.ll", PROGRAM);
    for command in ["verify f.ll", "check f.ll f.ll", "prove", "fuzz --programs 1"] {
        with_z3(&folder, "/nowhere/libz3.so", command)
            .exits(2)
            .says("/nowhere")
            .says("pip install");
    }
    with_z3(&folder, "/nowhere/libz3.so", "compile f.ll --target mips -o f.o").exits(0);
}

/// Debian's own library, which its `z3` brings.
#[test]
fn an_old_z3_is_refused_by_its_version() {
    let folder = Folder::with("f.ll", PROGRAM);
    with_z3(&folder, "libz3.so.4", "verify f.ll")
        .exits(2)
        .says("4.8.12 is too old")
        .says("pip install");
}

#[test]
fn verify_needs_no_environment() {
    let folder = Folder::with("f.ll", PROGRAM);
    finish(folder.command("verify f.ll --no-cache").env_clear().spawn().unwrap()).exits(0);
    with_z3(&folder, &checkout(".deps/lib/libz3.so"), "verify f.ll").exits(0);
}
