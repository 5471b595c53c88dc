//! `ci/mutate`, which changes one token of a right pair and looks for a false pass.

use crate::support::{Folder, Outcome, checkout, finish};

fn mutate(folder: &Folder, checker: &str, kind: &str, arguments: &str) -> Outcome {
    let mut command = folder.program(&checkout("ci/mutate"));
    command.args(["--lockstep", checker, "--kind", kind, "--jobs", "1"]).args(arguments.split(' '));
    finish(command.spawn().unwrap())
}

/// A number in the last row of the closing table.
#[track_caller]
fn count(outcome: &Outcome, title: &str) -> usize {
    let mut rows = outcome.stdout.lines().rev();
    let (numbers, titles) = (rows.next().unwrap(), rows.next().unwrap());
    let column = titles.split("  ").filter(|it| !it.is_empty()).position(|it| it == title).unwrap();
    numbers.split_whitespace().nth(column).unwrap().parse().unwrap()
}

fn lockstep_gives_no_false_pass(kind: &str) {
    let outcome =
        mutate(&Folder::new(), env!("CARGO_BIN_EXE_lockstep"), kind, "--count 24").exits(0);
    assert_eq!(count(&outcome, "mutants"), 24);
    assert_eq!(count(&outcome, "false pass"), 0);
}

/// `true` exits with 0, as a Lockstep would that proved everything.
fn a_checker_that_passes_everything_is_caught(kind: &str) {
    let folder = Folder::new();
    let outcome = mutate(&folder, "true", kind, "--count 8").exits(1).says("false pass: ");
    let kept = std::fs::read_dir(folder.path("findings")).unwrap();
    assert_eq!(kept.count(), count(&outcome, "false pass"));
}

macro_rules! for_each_kind {
    ($($kind:ident)*) => {$(
        mod $kind {
            #[test]
            fn lockstep_gives_no_false_pass() {
                super::lockstep_gives_no_false_pass(stringify!($kind));
            }

            #[test]
            fn a_checker_that_passes_everything_is_caught() {
                super::a_checker_that_passes_everything_is_caught(stringify!($kind));
            }
        }
    )*};
}
for_each_kind!(ir module mir object);

#[test]
fn a_kept_false_pass_can_be_replayed_and_lockstep_refutes_it() {
    let folder = Folder::new();
    mutate(&folder, "true", "ir", "--first 3 --count 1").exits(1);
    let kept = std::fs::read_dir(folder.path("findings")).unwrap().next().unwrap().unwrap().path();
    let failure = std::fs::read_to_string(kept.join("failure.txt")).unwrap();
    let command_after = |title: &str| {
        shlex::split(failure.lines().skip_while(|it| *it != title).nth(1).unwrap()).unwrap()
    };

    let words = command_after("With the oracle:");
    let again = finish(folder.program(&words[0]).args(&words[1..]).spawn().unwrap());
    again.exits(1).says(failure.split_once("\n\n").unwrap().0);

    let words = command_after("In this folder:");
    finish(folder.command("").args(&words[1..]).current_dir(kept).spawn().unwrap()).exits(1);
}

#[test]
fn a_checker_that_refutes_everything_is_caught() {
    mutate(&Folder::new(), "false", "module", "--count 1")
        .exits(1)
        .says("a right pair does not pass")
        .says("nothing was checked of the kind module");
}
