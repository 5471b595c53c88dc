//! The harness can fail: a wrong rule is refuted by name, and its code fails a run.

use crate::support::{Folder, checkout, number};

/// The guard `C1 & C2 == 0` is missing.
pub const UNGUARDED: &str = "drop-the-or: and(or(x, C1), C2) => and(x, C2)\n";
const PROGRAM: &str = "\
define i32 @f(i32 %x) {
  %set = or i32 %x, 12
  %kept = and i32 %set, 10
  ret i32 %kept
}
";

#[test]
fn a_wrong_rule_is_refuted_by_name_and_its_code_fails_a_run() {
    let folder = Folder::with("in.ll", PROGRAM);
    folder.write("wrong.rules", UNGUARDED);
    let verify = "verify in.ll --target aarch64 --rules wrong.rules";
    folder.lockstep(verify).exits(1).says("rule drop-the-or").says("G_OR").says("expected:");
    let report = folder.lockstep(&format!("{verify} --json --allow-undecided")).exits(1).json();
    let (step, run) = (&report["findings"][0], &report["findings"][1]);
    assert_eq!(
        [&step["kind"], &step["rule"], &step["pass"]],
        ["unsound-step", "drop-the-or", "combine"]
    );
    assert_ne!(step["expected"], step["actual"]);
    assert_eq!(run["kind"], "miscompile");
    folder.lockstep(&format!("{verify} --disable-rule drop-the-or")).exits(0);
}

#[test]
fn a_kept_wrap_flag_is_refuted_though_no_run_shows_it() {
    let rule = "keeps-nuw: sub.nuw(x:12, y) => trunc(sub.nuw(anyext(x):32, anyext(y)))\n";
    let case = checkout("corpus/cases/widen-keeps-wrap-flag.ll");
    let arguments = format!("verify '{case}' --target mips --rules wrong.rules --json");
    let report = Folder::with("wrong.rules", rule).lockstep(&arguments).exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["kind"], &finding["rule"], &finding["actual"]],
        ["unsound-step", "keeps-nuw", "poison"]
    );
    assert_eq!(number(&report, "/runs/mismatched"), 0);
}

#[test]
fn rules_that_undo_each_other_are_a_hang_with_their_names() {
    let folder = Folder::with(
        "in.ll",
        "define i32 @f(i32 %x, i32 %y) {\n  %r = call i32 @llvm.umin.i32(i32 %x, i32 %y)\n  ret i32 %r\n}\n",
    );
    folder.write(
        "cycle.rules",
        "there: umin(x, y) => sub(x, usubsat(x, y))\nback: sub(x, usubsat(x, y)) => umin(x, y)\n",
    );
    let report = folder
        .lockstep("compile in.ll --target mips --rules cycle.rules -o out.o --json")
        .exits(1)
        .json();
    let finding = &report["findings"][0];
    assert_eq!(finding["kind"], "hang");
    assert!(
        ["there", "back"].iter().all(|name| finding["rule"].as_str().unwrap().contains(name)),
        "{finding}"
    );
    assert!(!folder.path("out.o").exists());
}
