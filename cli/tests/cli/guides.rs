//! Runs the commands of the pages under `docs/guides`.
//!
//! A `console` block has commands after `$ `, each followed by lines that it must print in that
//! order. Any other block is a file, which the text before it names last.

use crate::support::{Folder, checkout, finish};
use std::path::Path;

fn run(folder: &Folder, session: &str) {
    let (command, expected) = session.split_once('\n').unwrap();
    let code = command.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
    let binaries = Path::new(env!("CARGO_BIN_EXE_lockstep")).parent().unwrap();
    let mut shell = folder.program("sh");
    shell.args(["-c", command]).env("PATH", format!("{}:/usr/bin:/bin", binaries.display()));
    let outcome = finish(shell.spawn().unwrap()).exits(code);
    let mut printed = outcome.stdout.lines();
    for line in expected.lines() {
        assert!(printed.any(|it| it == line), "`{command}` lacks `{line}`:\n{}", outcome.stdout);
    }
}

fn follow(page: &str) {
    let (folder, mut commands) = (Folder::new(), 0);
    let text = std::fs::read_to_string(checkout(&format!("docs/guides/{page}.md"))).unwrap();
    for pair in text.split("```").collect::<Vec<_>>().chunks_exact(2) {
        match pair[1].split_once('\n').unwrap() {
            ("console", block) => {
                for session in block.split("$ ").skip(1) {
                    run(&folder, session);
                    commands += 1;
                }
            }
            (_, contents) => folder.write(pair[0].rsplit('`').nth(1).unwrap(), contents),
        }
    }
    assert!(commands > 1);
}

#[test]
fn prove_a_rewrite() {
    follow("prove-a-rewrite");
}

#[test]
fn check_an_llvm_combine() {
    follow("check-an-llvm-combine");
}

#[test]
fn triage_a_miscompile() {
    follow("triage-a-miscompile");
}

#[test]
fn fuzz_in_ci() {
    follow("fuzz-in-ci");
}
