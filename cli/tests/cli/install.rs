//! The binary with no environment, and what it says when Z3 is old, broken or failing.

use crate::support::{Folder, finish};

const PROGRAM: &str = "define i8 @f(i8 %x) {\n  %r = mul i8 %x, 6\n  ret i8 %r\n}\n";

fn with_z3(folder: &Folder, library: &str, arguments: &str) -> crate::support::Outcome {
    finish(folder.command(arguments).env("LD_PRELOAD", library).spawn().unwrap())
}

/// Debian's own library, which its `z3` brings.
#[test]
fn an_old_z3_is_refused_by_its_version() {
    let folder = Folder::with("f.ll", PROGRAM);
    with_z3(&folder, "libz3.so.4", "verify f.ll").exits(2).says("4.8.12").says("is too old");
}

#[test]
fn only_the_commands_that_prove_load_z3() {
    let folder = Folder::with("f.ll", PROGRAM);
    folder.write(env!("Z3_FILE"), "not a library");
    let run = |arguments| {
        finish(folder.command(arguments).env("LD_LIBRARY_PATH", folder.path("")).spawn().unwrap())
    };
    run("compile f.ll --target mips -o f.o").exits(0);
    run("run f.ll f 7").exits(0);
    run("verify f.ll").exits(2).says("cannot load Z3").says(env!("Z3_FILE"));
}

#[test]
fn verify_needs_no_environment() {
    let folder = Folder::with("f.ll", PROGRAM);
    finish(folder.command("verify f.ll --no-cache").env_clear().spawn().unwrap()).exits(0);
}

/// What makes the solver always give up, for this reason.
fn z3_that_stops(folder: &Folder, reason: &str) -> String {
    let source = format!(
        "int Z3_solver_check(void *context, void *solver) {{ return 0; }}
         const char *Z3_solver_get_reason_unknown(void *context, void *solver) {{ return \"{reason}\"; }}"
    );
    folder.write("stops.c", source);
    folder.tool("cc -shared -fPIC stops.c -o stops.so");
    folder.path("stops.so").display().to_string()
}

#[test]
fn an_error_of_the_solver_is_not_called_a_limit() {
    let function = |name: &str, operation: &str| {
        format!("define float @{name}(float %x) {{\n  %r = {operation}\n  ret float %r\n}}\n")
    };
    let pair = function("src", "fmul float %x, 2.0") + &function("tgt", "fadd float %x, %x");
    let commands = [
        "prove twice.rules",
        "check pair.ll",
        "verify pair.ll --target aarch64 --rules twice.rules",
    ];
    for (reason, code, words) in [
        ("max. resource limit exceeded", 3, "solver limit"),
        ("out of memory", 2, "the solver failed: out of memory"),
    ] {
        let folder = Folder::with("pair.ll", &pair);
        folder.write("twice.rules", "twice: fmul(x:32, 0x40000000) => fadd(x, x)\n");
        let library = z3_that_stops(&folder, reason);
        for command in commands {
            let outcome = with_z3(&folder, &library, command).exits(code).says(words);
            assert_eq!(outcome.stdout.contains("solver limit"), code == 3, "{command}");
        }
        if code == 2 {
            folder.lockstep(commands[0]).exits(0);
        }
    }
}
