//! `--llc` on the user's own text, and verdicts that say no more than was checked.

use crate::support::{Folder, Outcome, files, number};

/// Each file has a `; verify:` line of options, an `; exits:` line, and any `; says:` lines.
#[test]
fn each_file_gets_its_verdict() {
    for file in files("corpus/llc-input") {
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = |key: &'static str| text.lines().filter_map(move |it| it.strip_prefix(key));
        let [options, code] = ["; verify: ", "; exits: "].map(|key| lines(key).next().unwrap());
        println!("{}", file.display());
        let outcome = Folder::new().lockstep(&format!("verify '{}' {options}", file.display()));
        lines("; says: ").fold(outcome.exits(code.parse().unwrap()), Outcome::says);
    }
}

const PLAIN: &str = "define i8 @f(i8 %x) {\n  %r = mul i8 %x, 4\n  ret i8 %r\n}\n";
const SMALL: &str = "\
target triple = \"aarch64-unknown-linux-musl\"
define i32 @f(i32 %x, i32 %y) cold memory(none) {
  %r = sub i32 %x, %y
  ret i32 %r
}
";

/// A folder with `in.ll`, and a script `llc` that stands for `bash llc`.
fn with_llc(text: &str, script: &str) -> Folder {
    let folder = Folder::with("in.ll", text);
    let banner = r#"case "$*" in *--version* | *--help*) exec llc-22 "$@" ;; esac"#;
    folder.write("llc", format!("{banner}\n{script}\n"));
    folder
}

#[test]
fn llc_gets_the_bytes_of_the_file_and_its_triple() {
    let script =
        r#"[[ $* == *=obj* ]] || exec llc-22 "$@"; echo "$@" >words; tee seen | llc-22 "$@""#;
    let commands = [
        ("verify in.ll", "1 function proved"),
        ("run in.ll f 1 2", "1 only tested"),
        ("triage in.ll", "1 function proved"),
    ];
    for (command, count) in commands {
        let folder = with_llc(SMALL, script);
        folder.lockstep(&format!("{command} --llc 'bash llc'")).exits(0).says(count);
        assert_eq!(folder.read("seen"), SMALL.as_bytes());
        assert!(String::from_utf8(folder.read("words")).unwrap().contains("linux-musl"));
    }
}

#[test]
fn a_fault_that_needs_a_hint_is_found_despite_a_promise_and_is_kept_whole() {
    let folder = with_llc(SMALL, r#"sed '/cold/,$ s/sub i32/add i32/' | llc-22 "$@""#);
    folder.lockstep("verify in.ll --llc 'bash llc'").exits(1).says("miscompile");
    let report = folder.lockstep("triage in.ll --llc 'bash llc' --json").exits(1).json();
    let finding = &report["findings"][0];
    assert!(finding["unreduced"].as_str().unwrap().contains("cold"), "{finding}");
    let kept = finding["reduced"].as_str().unwrap();
    folder.lockstep(&format!("verify {kept} --llc 'bash llc' --inputs 0")).exits(1);
}

#[test]
fn blanks_that_llc_refuses_do_not_cost_the_text() {
    let text = format!("\u{FEFF}{}", SMALL.replace("  %r", "\u{A0} %r").replace('\n', "\r\n"));
    let outcome = Folder::with("in.ll", text).lockstep("verify in.ll --llc llc-22 --json");
    assert_eq!(number(&outcome.exits(0).json(), "/functions/reprinted"), 0);
}

#[test]
fn passes_that_are_not_seen_are_a_gap() {
    let filters = [
        ("d", "does not list the pass irtranslator"),
        ("s/legalizer/other/g", "does not list the pass legalizer"),
        ("/^Pass Arg/!d", "no known dump for irtranslator"),
        ("s/(localizer)/(other)/", "no known dump for localizer"),
        ("s/function f/function g/", "no known dump for irtranslator"),
        ("/Before InstructionSelect/,$ s/G_SHL/G_LSHR/", "does not list changed the code"),
    ];
    for (filter, reason) in filters {
        let script = format!(r#"{{ llc-22 "$@" 2>&1 >&3 | sed '{filter}' >&2; }} 3>&1"#);
        let outcome = with_llc(PLAIN, &script)
            .lockstep("verify in.ll --target aarch64 --llc 'bash llc -global-isel'");
        outcome.exits(3).says(reason).says("0 functions proved, 1 only tested");
    }
}

#[test]
fn global_isel_is_validated_though_only_a_wrapper_asks_for_it() {
    let folder = with_llc(PLAIN, r#"exec llc-22 -global-isel "$@""#);
    folder
        .lockstep("verify in.ll --target aarch64 --llc 'bash llc'")
        .exits(0)
        .says("1 function proved");
}

#[test]
fn a_command_that_gives_no_object_of_the_module_is_no_success() {
    let verify = "verify in.ll --target mips --llc";
    with_llc(PLAIN, "true")
        .lockstep(&format!("{verify} 'bash llc'"))
        .exits(3)
        .says("nothing was checked");
    let stale = with_llc(PLAIN, r#"sed s/@f/@g/ | llc-22 "$@""#);
    assert_ne!(stale.lockstep(&format!("{verify} 'bash llc'")).code, 0);
    for option in ["-stop-after=legalizer", "-run-pass none", "-march=mipsel", "@options"] {
        stale.lockstep(&format!("{verify} 'llc-22 {option}'")).exits(2);
    }
}

#[test]
fn a_baseline_does_not_excuse_more_failures_than_its_own() {
    let text = "define i8 @f(i8 %x) {\n  %r = add i8 %x, 0\n  ret i8 %r\n}\n; run: f(255)\n";
    let folder = Folder::with("in.ll", text);
    folder.write("llc", r#"sed "s/add i8 %x, 0/$1 i8 %x, $2/" | llc-22 "${@:3}""#);
    let against = |new| {
        folder.lockstep(&format!(
            "verify in.ll --target mips --llc 'bash llc {new}' --baseline-llc 'bash llc and 127'"
        ))
    };
    against("and 127").exits(0).says("1 failed");
    against("xor 128").exits(3).says("with the baseline only");
}

#[test]
fn each_half_of_verify_speaks_for_itself() {
    let folder = Folder::with("in.ll", format!("{PLAIN}; run: f(1) == 5\n"));
    let verify = |options: &str| folder.lockstep(&format!("verify in.ll --only {options}"));
    let proofs = verify("proofs --json").exits(0).json();
    assert_eq!((number(&proofs, "/runs/total"), number(&proofs, "/functions/proved")), (0, 3));
    assert_eq!(number(&verify("runs --json").exits(1).json(), "/steps/total"), 0);
    verify("proofs --target aarch64 --llc 'llc-22 -global-isel'").exits(0).says("nothing was run");
    verify("proofs --llc llc-22").exits(0).says("3 functions proved to the bytes");
    verify("proofs --run-pass fold-branches").exits(3).says("nothing was checked");
}

#[test]
fn the_last_line_counts_each_function_once() {
    let text = format!("{PLAIN}define x86_fp80 @g(x86_fp80 %x) {{\n  ret x86_fp80 %x\n}}\n");
    let folder = Folder::with("in.ll", text);
    let last = |arguments: &str, code| {
        let outcome = folder.lockstep(&format!("{arguments} --target mips")).exits(code);
        outcome.stdout.lines().last().unwrap().split_once("; ").unwrap().1.to_owned()
    };
    let extents = [
        ("verify", "to the bytes"),
        ("verify", "to the bytes"),
        ("triage", "up to selection (machine code is only run)"),
    ];
    for (command, extent) in extents {
        assert_eq!(
            last(&format!("{command} in.ll"), 3),
            format!("1 function proved {extent}, 0 only tested, 1 not checked")
        );
    }
    assert!(last("verify in.ll --function f --inputs 0", 0).contains("1 of them not run"));
    let run = "0 functions proved, 1 only tested, 0 not checked";
    assert_eq!(last("run in.ll f 3", 0), run);
    assert_eq!(last("verify in.ll --function f --run-pass combine", 0), run);
    let report = folder.lockstep("verify in.ll --json").json();
    assert_eq!(
        ["proved", "unchecked"].map(|it| number(&report["functions"], &format!("/{it}"))),
        [3, 3]
    );
}
