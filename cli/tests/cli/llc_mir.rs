//! `lockstep check` on llc's own MIR.

use crate::support::{Folder, checkout, files};

/// The verdict on each function, by name.
fn verdicts(folder: &Folder, files: &str) -> Vec<(String, String)> {
    let report = folder.lockstep(&format!("check {files} --json")).json();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let functions = report["functions"].as_array().unwrap_or_else(|| panic!("{report}"));
    functions.iter().map(|it| (text(&it["name"]), text(&it["verdict"]))).collect()
}

/// Writes `before.mir` and `after.mir`.
fn around_pass(folder: &Folder, llc: &str, file: &str, pass: &str) {
    for moment in ["before", "after"] {
        folder.tool(&format!("{llc} -global-isel -stop-{moment}={pass} '{file}' -o {moment}.mir"));
    }
}

fn verdict_on_pass(llc: &str, file: &str, pass: &str) -> String {
    let folder = Folder::new();
    around_pass(&folder, llc, &checkout(file), pass);
    verdicts(&folder, "before.mir after.mir").remove(0).1
}

#[test]
fn flags_that_llvm_22_keeps_are_refuted_at_the_pass_that_keeps_them() {
    let passes = ["aarch64-prelegalizer-combiner", "legalizer"];
    for (case, expected) in [("cse", ["refuted", "proved"]), ("widen", ["proved", "refuted"])] {
        let file = format!("corpus/cases/{case}-keeps-wrap-flag.ll");
        let found = passes.map(|pass| verdict_on_pass("llc-22 -mtriple=aarch64", &file, pass));
        assert_eq!(found, expected, "{case}");
    }
}

#[test]
fn calls_jump_tables_and_stack_arguments_are_read_from_each_version_and_target() {
    for llc in ["llc-14 -opaque-pointers", "llc-22"] {
        for target in ["aarch64-linux-gnu", "mipsel-linux-gnu -relocation-model=pic"] {
            let llc = format!("{llc} -mtriple={target}");
            assert_eq!(
                verdict_on_pass(&llc, "corpus/llc-mir/calls.ll", "legalizer"),
                "proved",
                "{llc}"
            );
        }
    }
}

#[test]
fn each_pair_gets_the_verdict_that_its_name_starts_with() {
    let files = ["before", "after"]
        .map(|it| format!("'{}'", checkout(&format!("corpus/llc-mir/{it}.mir"))));
    let mut all = verdicts(&Folder::new(), &files.join(" "));
    assert!(!all.is_empty());
    all.retain(|(name, verdict)| !name.starts_with(verdict));
    assert_eq!(all, []);
}

#[test]
fn a_flaw_in_llcs_text_is_an_error_with_its_place() {
    let text = std::fs::read_to_string(checkout("corpus/llc-mir/before.mir")).unwrap();
    let folder = Folder::with("a.mir", text.replacen("G_ZEXT %5", "G_ZEXT %50", 1));
    folder.lockstep("check a.mir a.mir").exits(2).says("`%50` is not defined").says("a.mir:18");
}

#[test]
fn atomics_and_a_moving_stack_are_proved_only_while_they_are_kept() {
    let (folder, file) = (Folder::new(), checkout("corpus/llc-mir/effects.ll"));
    around_pass(&folder, "llc-22 -mtriple=aarch64", &file, "legalizer");
    let after = String::from_utf8(folder.read("after.mir")).unwrap();
    let verdict = |old: &str, new: &str| {
        assert!(after.contains(old), "{old} is not in:\n{after}");
        folder.write("edited.mir", after.replace(old, new));
        verdicts(&folder, "before.mir edited.mir").remove(0).1
    };
    assert_eq!(verdict("", ""), "proved");
    let faults = [
        ("load acquire (s32)", "load monotonic (s32)"),
        ("store release (s32)", "store (s32)"),
        ("G_FENCE 7", "G_FENCE 4"),
        ("G_SUB", "G_ADD"),
        ("$sp = COPY", "$x9 = COPY"),
    ];
    for (old, new) in faults {
        assert_eq!(verdict(old, new), "undecided", "{new}");
    }
}

/// Each file has a line `; llc: OPTIONS`, and lines `; VERDICT | REASON | OLD => NEW | ...` that edit what
/// the legalizer made of it. `REASON` is a part of the reason for an undecided pair.
#[test]
fn each_edit_of_llcs_output_gets_its_verdict() {
    let mut failures = Vec::new();
    for path in files("corpus/llc-mir/edits") {
        let (folder, text) = (Folder::new(), std::fs::read_to_string(&path).unwrap());
        let options = text.lines().find_map(|it| it.strip_prefix("; llc: ")).unwrap();
        around_pass(&folder, &format!("llc-22 {options}"), path.to_str().unwrap(), "legalizer");
        let after = String::from_utf8(folder.read("after.mir")).unwrap();
        let cases =
            text.lines().filter_map(|it| it.strip_prefix("; ")).filter(|it| it.contains('|'));
        for case in ["proved |"].into_iter().chain(cases) {
            let parts = Vec::from_iter(case.split('|').map(str::trim));
            let edited = parts[2..].iter().fold(after.clone(), |text, edit| {
                let (old, new) = edit.split_once(" => ").unwrap();
                assert!(text.contains(old), "{old} is not in:\n{text}");
                text.replace(old, &new.replace("\\n", "\n"))
            });
            folder.write("edited.mir", edited);
            let report = folder.lockstep("check before.mir edited.mir --function f --json").json();
            let reason = report["functions"][0]["reason"].as_str().unwrap_or_default();
            if report["verdict"] != parts[0] || !reason.contains(parts[1]) {
                failures.push(format!("{}: {case}\n  gives {report}", path.display()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_pair_is_proved_after_llc_has_read_and_renumbered_it() {
    let (folder, file) = (Folder::new(), checkout("corpus/llc-mir/renumbered.mir"));
    folder.tool(&format!("llc-22 -mtriple=aarch64 -run-pass=none '{file}' -o after.mir"));
    folder.lockstep(&format!("check '{file}' after.mir")).exits(0);
}

#[test]
fn what_our_own_mir_cannot_mean_is_named_and_neither_proved_nor_compiled() {
    let path = checkout("corpus/llc-mir/own.mir");
    let text = std::fs::read_to_string(&path).unwrap();
    let edits = [
        ("body:", "hasWinCFI: true\nbody:", "the key `hasWinCFI`"),
        ("size: 4", "size: 4, stack-id: noalloc", "the key `stack.stack-id`"),
        ("bb.0:", "bb.0 (landing-pad):", "the block attribute `landing-pad`"),
        ("%4:_(s32)", "%4:ccr(s32)", "`ccr` as a register's bank or class"),
        ("(load (s32))", "(load (s32), addrspace 3)", "`addrspace` in a memory access"),
        ("@fmodf", "@powf", "@powf as the library routine for `frem`"),
    ];
    Folder::new().lockstep(&format!("check '{path}' '{path}'")).exits(0);
    for (old, new, gap) in edits {
        assert!(text.contains(old), "{old}");
        let folder = Folder::with("edited.mir", text.replace(old, new));
        folder.lockstep(&format!("check '{path}' edited.mir")).exits(3).says(gap);
        folder.lockstep("compile edited.mir -o edited.o").exits(3).says(gap);
    }
}
