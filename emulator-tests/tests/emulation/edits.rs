//! llc's code for each file in `corpus/objects` agrees, and ends as stated after each edit.
//!
//! `; llc: TARGET OPTIONS` starts a group. Each `; edit: OLD => NEW => OUTCOME` after it replaces
//! every `OLD` in the assembly, in which ` | ` stands for a line break. Several replacements are
//! joined by ` && `. `; expect: OUTCOME` is for the assembly as it is, and is `agreed` if left out.

use crate::support::{emulator_for, filter, parse, repository, target};
use lockstep_codegen::Target;
use lockstep_emulator::{Emulator, Verdict};
use lockstep_ir::llvm::Module;
use lockstep_platform::Toolchain;
use std::path::{Path, PathBuf};

/// On one line, with no comments and single spaces.
fn assembly(target: &Target, options: &[&str], text: &str) -> String {
    let arguments = [&["-asm-verbose=false", "-mtriple", target.triple()], options].concat();
    let assembly = String::from_utf8(filter("llc-22", &arguments, text)).unwrap();
    let lines = assembly.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with(".cfi"))).join(" | ")
}

fn assemble(target: &Target, options: &[&str], assembly: &str) -> Vec<u8> {
    let mut arguments = vec!["-filetype=obj", "-triple", target.triple()];
    arguments
        .extend(options.iter().filter(|it| it.starts_with("-mcpu") || it.starts_with("-mattr")));
    arguments.extend(options.contains(&"-relocation-model=pic").then_some("-position-independent"));
    filter("llvm-mc-22", &arguments, &(assembly.replace(" | ", "\n") + "\n"))
}

/// The worst outcome over the functions, as a word and a reason.
fn outcome(emulator: &mut Emulator, options: &[&str], module: &Module, object: &[u8]) -> String {
    let mut program = match emulator.load_from(Toolchain::llc(options), module, object) {
        Ok(program) => program,
        Err(error) => return format!("gap: {error}"),
    };
    let mut gap = None;
    for id in module.definitions() {
        let mut has_agreed = false;
        for arguments in program.search_inputs(id, 1, 12) {
            match program.run(id, &arguments).verdict {
                Verdict::Agreed => has_agreed = true,
                Verdict::SetAside(_) => {}
                Verdict::Undecided(reason) => gap = Some(format!("gap: {reason}")),
                Verdict::Mismatch(mismatch) => return format!("wrong: {mismatch}"),
            }
        }
        gap =
            gap.or(
                (!has_agreed).then(|| format!("@{} was not run", module.functions[id].symbol.name))
            );
    }
    gap.unwrap_or("agreed".into())
}

/// A line for each edit that does not end as stated.
fn failures(path: &Path) -> String {
    let (name, text) = (path.display(), std::fs::read_to_string(path).unwrap());
    let (module, mut failures) = (parse(&text), String::new());
    let groups = Vec::from_iter(text.split("; llc: ").skip(1));
    assert!(!groups.is_empty());
    for group in groups {
        let command = group.lines().next().unwrap();
        let words = Vec::from_iter(command.split(' '));
        let (target, options) = (target(words[0]), &words[1..]);
        let (mut emulator, right) = (emulator_for(target), assembly(target, options, &text));
        let stated = |key| group.lines().filter_map(move |line| line.strip_prefix(key));
        let edits = stated("; edit: ").map(|line| line.rsplit_once(" => ").unwrap());
        for (edit, expected) in
            [("", stated("; expect: ").next().unwrap_or("agreed"))].into_iter().chain(edits)
        {
            let mut edited = right.clone();
            for (old, new) in edit.split(" && ").filter_map(|it| it.split_once(" => ")) {
                assert!(edited.contains(old), "{command}: no `{old}` in {edited}");
                edited = edited.replace(old, new);
            }
            let actual =
                outcome(&mut emulator, options, &module, &assemble(target, options, &edited));
            let (word, reason) = expected.split_once(' ').unwrap_or((expected, ""));
            if !actual.starts_with(word) || !actual.contains(reason) {
                failures +=
                    &format!("{name}: {command}: `{edit}` gives `{actual}`, not `{expected}`\n");
            }
        }
    }
    failures
}

#[test]
fn each_edit_ends_as_stated() {
    let folder = std::fs::read_dir(repository().join("corpus/objects")).unwrap();
    let mut paths = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|it| it == "ll"));
    paths.sort();
    assert!(!paths.is_empty());
    let in_order = |paths: &[PathBuf]| String::from_iter(paths.iter().map(|path| failures(path)));
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let all = std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(jobs));
        let threads = Vec::from_iter(shares.map(|share| scope.spawn(move || in_order(share))));
        String::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
    });
    assert!(all.is_empty(), "{all}");
}
