//! `lockstep check` on llc's own MIR.

use crate::support::{Folder, checkout};

/// The verdict on each function, by name.
fn verdicts(folder: &Folder, files: &str) -> Vec<(String, String)> {
    let report = folder.lockstep(&format!("check {files} --json")).json();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let functions = report["functions"].as_array().unwrap_or_else(|| panic!("{report}"));
    functions.iter().map(|it| (text(&it["name"]), text(&it["verdict"]))).collect()
}

fn verdict_on_pass(llc: &str, file: &str, pass: &str) -> String {
    let (folder, file) = (Folder::new(), checkout(file));
    for moment in ["before", "after"] {
        folder.tool(&format!("{llc} -global-isel -stop-{moment}={pass} '{file}' -o {moment}.mir"));
    }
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
    folder.lockstep("check a.mir a.mir").exits(2).says("%50 is not defined").says("a.mir:18");
}

#[test]
fn atomics_and_a_moving_stack_are_proved_only_while_they_are_kept() {
    let (folder, file) = (Folder::new(), checkout("corpus/llc-mir/effects.ll"));
    for moment in ["before", "after"] {
        let stop = format!("-stop-{moment}=legalizer");
        folder
            .tool(&format!("llc-22 -mtriple=aarch64 -global-isel {stop} '{file}' -o {moment}.mir"));
    }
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
