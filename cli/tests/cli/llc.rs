//! `--llc`: stock versions of LLVM before the oracles, and scripts that stand in for a broken one.

use crate::support::{Folder, Outcome, checkout, number};
use serde_json::Value;

const GLOBAL_14: &str = "--llc 'llc-14 -global-isel' --target aarch64";
const GLOBAL_22: &str = "--llc 'llc-22 -global-isel' --target aarch64";

fn case(name: &str) -> String {
    format!("'{}'", checkout(&format!("corpus/cases/{name}.ll")))
}

fn list<'a>(report: &'a Value, name: &str) -> &'a [Value] {
    report[name].as_array().unwrap()
}

fn findings(arguments: &str) -> Vec<Value> {
    list(&Folder::new().lockstep(&format!("{arguments} --json")).exits(1).json(), "findings")
        .to_vec()
}

#[test]
fn verify_finds_the_wrong_results_of_llvm_14_and_that_22_has_them_right() {
    let by_global_isel =
        ["and-or-const-wrong-operand", "rotate-odd-width-amount-ext", "switch-wide-range-check"];
    let by_dag = ["msub-operand-order", "smulo-two-bit-constant", "store-merge-hidden-trunc"];
    for (names, llc) in [(by_global_isel, GLOBAL_14), (by_dag, "--llc llc-14 --target mipsel")] {
        for name in names {
            let found = findings(&format!("verify {} {llc}", case(name)));
            assert!(found.iter().any(|it| it["kind"] == "miscompile"), "{name}");
        }
        let (files, fixed) = (names.map(case).join(" "), llc.replace("llc-14", "llc-22"));
        let report = Folder::new()
            .lockstep(&format!("verify {files} {fixed} --allow-undecided --json"))
            .exits(0)
            .json();
        assert_eq!(report["functions"]["compared"], report["functions"]["total"]);
    }
}

#[test]
fn verify_finds_the_flags_that_llvm_22_keeps_though_no_run_shows_them() {
    for (name, pass) in [
        ("widen-keeps-wrap-flag", "legalizer"),
        ("cse-keeps-wrap-flag", "aarch64-prelegalizer-combiner"),
    ] {
        let found = findings(&format!("verify {} {GLOBAL_22}", case(name)));
        assert!(found.iter().all(|it| it["kind"] == "unsound-step"), "{found:?}");
        assert_eq!(found[0]["pass"], pass);
    }
}

#[test]
fn verify_finds_the_wrong_zero_and_the_hang_of_llvm_22() {
    let zero = findings(&format!(
        "verify {} --llc llc-22 --target aarch64",
        case("fcmp-select-signed-zero")
    ));
    assert_eq!([&zero[0]["kind"], &zero[0]["actual"]], ["miscompile", "0x8000000000000000"]);
    let hang = findings(&format!("verify {} {GLOBAL_22} --llc-timeout 1", case("ctlz-tiny-lanes")));
    assert_eq!(
        [&hang[0]["kind"], &hang[0]["pass"], &hang[0]["function"]],
        ["hang", "legalizer", "f"]
    );
}

#[test]
fn every_selector_runs_generated_programs_on_every_target() {
    let selectors = [
        ("aarch64", "-global-isel"),
        ("mipsel", "-global-isel -global-isel-abort=0"),
        ("aarch64", "-O0 -fast-isel"),
        ("mips", "-O0 -fast-isel"),
        ("mipsel", "-O0 -fast-isel"),
        ("aarch64", "-O2"),
        ("mips", "-O2"),
        ("mipsel", "-O2"),
    ];
    for (target, selector) in selectors {
        let arguments = format!(
            "fuzz --llc 'llc-22 {selector}' --target {target} --programs 20 --only runs --no-triage --json"
        );
        let report = Folder::new().lockstep(&arguments).json();
        assert!(number(&report, "/compared") >= 14, "{arguments}: {report}");
    }
}

#[test]
fn llvm_14_reads_all_that_we_print() {
    let files =
        ["floats", "vectors", "effects"].map(|name| checkout(&format!("corpus/text/{name}.ll")));
    let folder = Folder::with("new.ll", NEWER_THAN_14);
    let arguments = format!(
        "verify '{}' --llc 'llc-14 -O0 -fast-isel' --target aarch64 --inputs 0 --json",
        files.join("' '")
    );
    let report = folder.lockstep(&arguments).json();
    assert!(number(&report, "/functions/compiled") > 0, "{report}");
    assert!(!report["gaps"].to_string().contains("llc rejects"), "{}", report["gaps"]);
    folder.lockstep("verify new.ll --llc llc-14").exits(0);
}

const NEWER_THAN_14: &str = "\
; run: f(3, 9) == 255
define range(i8 -1, 2) i8 @f(i32 range(i32 0, 100) %x, i32 %y) {
  %slot = alloca [2 x i8]
  call void @llvm.lifetime.start.p0(ptr %slot)
  %low = trunc nuw i32 %x to i8
  %wide = zext nneg i8 %low to i32
  %set = or disjoint i32 %wide, 0
  %small = icmp samesign ult i32 %set, 100
  %order = call i8 @llvm.scmp.i8.i32(i32 %set, i32 %y)
  %at = getelementptr nusw nuw i8, ptr %slot, i1 0
  store i8 %order, ptr %at
  %back = load i8, ptr %at
  call void @llvm.lifetime.end.p0(ptr %slot)
  %r = select i1 %small, i8 %back, i8 0
  ret i8 %r
}
";

#[test]
fn a_convention_that_no_abi_fixes_is_not_held_against_an_older_llvm() {
    let folder =
        Folder::with("in.ll", "define [1 x half] @f([1 x half] %x) {\n  ret [1 x half] %x\n}\n");
    folder.lockstep("verify in.ll --llc llc-14 --target mipsel").exits(3).says("passes half");
    folder.lockstep("verify in.ll --llc llc-22 --target mipsel").exits(0);
}

#[test]
fn llvm_may_widen_an_aligned_load_past_its_object() {
    let text = "@g = global [24 x i8] zeroinitializer, align 16\ndefine void @f(ptr %p) {\n  \
                %v = load <6 x i32>, ptr @g, align 16\n  store <6 x i32> %v, ptr %p, align 8\n  ret void\n}\n";
    Folder::with("in.ll", text).lockstep("verify in.ll --llc llc-22 --target aarch64").exits(0);
}

/// Each file's first line says what it shows, and its replay line with which llc.
#[test]
fn the_known_faults_of_llvm_are_found_again() {
    let files = std::fs::read_dir(checkout("corpus/llvm")).unwrap().map(|it| it.unwrap().path());
    let files = Vec::from_iter(files);
    assert!(!files.is_empty());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let kind = text.split(' ').nth(1).unwrap();
        let replay = text.lines().find_map(|it| it.strip_prefix("; replay: lockstep verify "));
        let options = replay.unwrap().split_once(' ').unwrap().1;
        let found =
            findings(&format!("verify '{}' {options} --inputs 0 --llc-timeout 1", file.display()));
        assert!(found.iter().any(|it| it["kind"] == kind), "{}: {found:?}", file.display());
    }
}

#[test]
fn declining_and_falling_back_are_counted_apart() {
    let counts = |options: &str| {
        let arguments = format!(
            "verify {} --llc 'llc-14 {options}' --target aarch64 --json",
            case("ctlz-narrow-widen")
        );
        let report = Folder::new().lockstep(&arguments).exits(3).json();
        assert!(report["gaps"][0]["reason"].as_str().unwrap().starts_with("unable to legalize"));
        ["declined", "fell_back", "compared"]
            .map(|name| number(&report["functions"], &format!("/{name}")))
    };
    assert_eq!(counts("-global-isel"), [1, 0, 0]);
    assert_eq!(counts("-global-isel -global-isel-abort 1"), [1, 0, 0]);
    assert_eq!(counts("-global-isel -global-isel-abort=0"), [0, 1, 1]);
    assert_eq!(counts("-O0"), [0, 1, 1]);
}

/// Verifies these functions with an llc that has one second, and first runs `fault` on `$module`.
fn verify_with_fault(names: &[&str], fault: &str) -> Outcome {
    let define = |name| format!("define i8 @{name}(i8 %x) {{\n  ret i8 %x\n}}\n");
    let folder = Folder::with("in.ll", String::from_iter(names.iter().map(define)));
    let script = format!(
        r#"case "$*" in *--version* | *--help*) exec llc-22 "$@" ;; esac
        module=$(cat)
        {fault}
        exec llc-22 "$@" <<<"$module""#
    );
    folder.write("faulty", script);
    folder.lockstep("verify in.ll --llc 'bash faulty' --llc-timeout 1 --target mips --json")
}

/// Dies or spins, with no word of where, on a module that defines one of two names.
const BROKEN: &str = r#"
grep -q '^define.*@dies' <<<"$module" && kill -SEGV $$
if grep -q '^define.*@spins' <<<"$module"; then while :; do :; done; fi
"#;

#[test]
fn a_module_that_stops_llc_is_split_and_the_rest_still_runs() {
    let report = verify_with_fault(&["a", "dies", "b", "spins"], BROKEN).exits(1).json();
    let found = list(&report, "findings").iter().map(|it| [&it["function"], &it["kind"]]);
    assert_eq!(Vec::from_iter(found), [["dies", "crash"], ["spins", "hang"]]);
    assert_eq!(number(&report, "/functions/compared"), 2);
}

/// Has too little time for two functions, unless its limit is more than a second.
const SLOW: &str = r#"
if (($(grep -c '^define' <<<"$module") > 1 && $(ulimit -St) == 1)); then while :; do :; done; fi
"#;

#[test]
fn functions_that_are_slow_only_together_are_no_hang() {
    let report = verify_with_fault(&["a", "b"], SLOW).exits(0).json();
    assert_eq!(number(&report, "/functions/compared"), 2);
}

#[test]
fn a_lost_symbol_or_an_added_constructor_is_a_finding() {
    let text = "@v = global i8 5\n@a = alias void (), ptr @f\ndefine void @f() {\n  ret void\n}\n";
    let constructor = "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 9, ptr @f, ptr null}]";
    for (edit, subject) in
        [("/^@v/d", "@v"), ("/^@a/d", "@a"), (&format!("/^@v/a {constructor}"), ".init_array")]
    {
        let folder = Folder::with("in.ll", text);
        folder.write("edited", format!("sed '{edit}' | llc-22 \"$@\"\n"));
        folder.lockstep("verify in.ll --llc 'bash edited' --target aarch64").exits(1).says(subject);
    }
}

#[test]
fn a_wrong_command_is_a_usage_error() {
    let refusals = [
        ("--llc no-such-llc", "cannot run `no-such-llc`"),
        ("--llc ''", "is empty"),
        ("--llc true", "prints no LLVM version"),
        ("--llc 'llc-22 -no-such-option'", "-no-such-option"),
        ("--llc 'llc-22 -mtriple=x86_64'", "is none of"),
        ("--llc 'llc-22 -mtriple=mips' --target aarch64", "contradicts"),
        ("--llc llc-22 --baseline-llc no-such-llc", "--baseline-llc: cannot run"),
        ("--llc llc-22 --registers 3", "cannot be used with"),
    ];
    for (options, reason) in refusals {
        Folder::new()
            .lockstep(&format!("verify {} {options}", case("msub-operand-order")))
            .exits(2)
            .says(reason);
    }
}

#[test]
fn run_shows_both_sides() {
    let call = |llc| {
        Folder::new().lockstep(&format!(
            "run {} f 12 11 2 --target mipsel --llc {llc}",
            case("msub-operand-order")
        ))
    };
    call("llc-14").exits(1).says("interpreter  130").says("-130");
    call("llc-22").exits(0).says("emulator     130");
}

#[test]
fn triage_names_the_pass_and_the_rule_in_a_report_for_the_tracker() {
    let folder = Folder::new();
    let arguments = format!("triage {} {GLOBAL_14} --out out", case("and-or-const-wrong-operand"));
    let report = folder.lockstep(&format!("{arguments} --json")).exits(1).json();
    let finding = list(&report, "findings").iter().find(|it| it["kind"] == "miscompile").unwrap();
    assert_eq!([&finding["pass"], &finding["rule"]], ["aarch64-prelegalizer-combiner", "80"]);
    let reduced = finding["reduced"].as_str().unwrap();
    let text = String::from_utf8(folder.read(&reduced.replace("min.ll", "md"))).unwrap();
    for part in [
        "14.0",
        "-global-isel",
        "define i8 @f",
        "; run: f(",
        "expected:",
        "actual:",
        "Before the pass",
        "After the pass",
        "G_AND",
    ] {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
    folder.lockstep(&format!("triage {reduced}")).exits(2).says("give it with --llc");
    folder.lockstep(&format!("{arguments} --accept out/causes.txt")).exits(0).says("accepted: ");
}

#[test]
fn a_baseline_excuses_what_it_shares_and_counts_what_differs() {
    let files = ["and-or-const-wrong-operand", "rotate-odd-width-amount-ext"].map(case).join(" ");
    let against = |baseline: &str| {
        Folder::new().lockstep(&format!(
            "verify {files} {GLOBAL_14} --baseline-llc '{baseline}' --allow-undecided --json"
        ))
    };
    let same = against("llc-14 -global-isel").exits(0).json();
    assert!(number(&same, "/baseline/different") == 0 && number(&same, "/baseline/shared") > 0);
    assert_eq!(list(&same, "shared").len() as u64, number(&same, "/baseline/shared"));
    let patched = against("llc-14 -global-isel -aarch64prelegalizercombinerhelper-disable-rule=80")
        .exits(1)
        .json();
    assert_eq!(number(&patched, "/baseline/different"), 1);
    assert!(
        list(&patched, "findings").iter().all(|it| it["file"].as_str().unwrap().contains("and-or"))
    );
}

/// The fault needs the mask on the left, and constants that share no bit.
const NEAR_MISS: &str =
    "define i32 @f(i32 %x) {\n  %set = or i32 %x, 768\n  %r = and i32 %set, 196\n  ret i32 %r\n}\n";

#[test]
fn a_campaign_mutates_seeds_groups_by_cause_and_steers_away() {
    let folder = Folder::with("seed.ll", NEAR_MISS);
    let arguments =
        format!("fuzz {GLOBAL_14} -O2 --seeds seed.ll --programs 400 --only runs --json");
    let mut report = folder.lockstep(&format!("{arguments} --jobs 1")).exits(1).json();
    let is_it = |finding: &&Value| finding["rule"] == "80";
    let [finding] = list(&report, "findings").iter().filter(is_it).collect::<Vec<_>>()[..] else {
        panic!("{report}")
    };
    assert!(number(finding, "/programs") > 1 && number(&report, "/avoided") > 0, "{report}");
    folder.lockstep(finding["replay"].as_str().unwrap().trim_start_matches("lockstep ")).exits(1);
    let mut again = folder
        .lockstep(&format!("{arguments} --jobs 3 --accept findings/causes.txt"))
        .exits(0)
        .json();
    assert_eq!(again["accepted"].take(), report["findings"].take());
}

#[test]
fn a_rule_aims_a_campaign_at_its_left_hand_side() {
    let folder = Folder::with("aim.rules", "aim: fshr(x, x, n):11 => x\n");
    let arguments =
        format!("fuzz {GLOBAL_14} --rules aim.rules --programs 100 --only runs --no-triage --json");
    assert!(number(&folder.lockstep(&arguments).exits(1).json(), "/runs/mismatched") > 20);
}
