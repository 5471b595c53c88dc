//! JUnit, SARIF, accepted findings, baselines, and the share of the input that was checked.

use crate::support::{Folder, checkout, number};
use serde_json::{Value, json};

const FILES: &str = "--junit out.xml --sarif out.sarif";
const WRONG_RULE: &str = "halve:  sdiv(x, 2)  =>  ashr(x, 1)\n";
const VERIFY: &str = "verify in.ll --target aarch64 --rules wrong.rules";
/// One function is right, one is miscompiled by the wrong rule, and one is not supported.
const MIXED: &str = "\
define i8 @same(i8 %x) {
  ret i8 %x
}
define i8 @half(i8 %x) {
  %r = sdiv i8 %x, 2
  ret i8 %r
}
define void @opaque() {
  call void asm sideeffect \"isb\", \"\"()
  ret void
}
";

fn mixed() -> Folder {
    let folder = Folder::with("in.ll", MIXED);
    folder.write("wrong.rules", WRONG_RULE);
    folder
}

fn text(folder: &Folder, file: &str) -> String {
    String::from_utf8(folder.read(file)).unwrap()
}

/// Each case's name with its result, as a parser other than the writer's reads them.
fn cases(folder: &Folder) -> Value {
    let script = "import json, xml.etree.ElementTree as xml
results = lambda case: [it.tag for it in case if it.tag in ('failure', 'error', 'skipped')]
cases = xml.parse('out.xml').iter('testcase')
print(json.dumps({it.get('name'): (results(it) + ['passed'])[0] for it in cases}))";
    folder.write("cases.py", script);
    serde_json::from_slice(&folder.tool("python3 cases.py")).unwrap()
}

fn sarif(folder: &Folder) -> Value {
    let mut log: Value = serde_json::from_slice(&folder.read("out.sarif")).unwrap();
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0].take()
}

fn states(folder: &Folder) -> Vec<Value> {
    let results = sarif(folder)["results"].take();
    results.as_array().unwrap().iter().map(|it| it["baselineState"].clone()).collect()
}

#[test]
fn every_form_has_each_function_and_the_share_that_was_checked() {
    let folder = mixed();
    folder.lockstep(&format!("{VERIFY} {FILES}")).exits(1).says("2 of 3 functions (66.6%)");
    let expected = json!({
        "same on aarch64": "passed",
        "half on aarch64": "failure",
        "opaque on aarch64": "skipped",
        "the command ran to its end": "passed",
    });
    assert_eq!(cases(&folder), expected);
    assert!(text(&folder, "out.xml").contains("66.6"));
    let (run, coverage) = (sarif(&folder), json!({ "total": 3, "checked": 2, "percent": 66.6 }));
    assert_eq!(run["properties"]["coverage"], coverage);
    let place = json!({ "artifactLocation": { "uri": "in.ll" }, "region": { "startLine": 4 } });
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"], place);
    assert_eq!(folder.lockstep(&format!("{VERIFY} --json")).json()["coverage"], coverage);
    folder.lockstep(&VERIFY.replace("verify", "triage")).exits(1).says(" of 3 functions (");
    for index in ["triage/index.html", "triage/summary.md"] {
        assert!(text(&folder, index).contains(" of 3 functions ("), "{index}");
    }
}

#[test]
fn each_command_marks_a_finding_as_new_until_its_id_is_listed() {
    let folder = mixed();
    let pair = "define i8 @src(i8 %x) {\n  ret i8 %x\n}\ndefine i8 @tgt(i8 %x) {\n  ret i8 0\n}\n";
    folder.write("pair.ll", pair);
    for command in [&format!("{VERIFY} --function half"), "check pair.ll", "prove wrong.rules"] {
        let command = format!("{command} {FILES} --accept known.txt --json");
        folder.write("known.txt", "at in.ll: miscompile on aarch64 in @same\n");
        let report = folder.lockstep(&command).exits(1).json();
        let findings = report["findings"].as_array().unwrap();
        assert_eq!(states(&folder), vec!["new"; findings.len()]);
        let ids = Vec::from_iter(findings.iter().map(|it| it["id"].as_str().unwrap()));
        folder.write("known.txt", ids.join("\n"));
        let again = folder.lockstep(&command).exits(0).json();
        assert_eq!([&again["accepted"], &again["findings"]], [&report["findings"], &json!([])]);
        assert_eq!(states(&folder), vec!["unchanged"; findings.len()]);
        assert_eq!(sarif(&folder)["results"][0]["suppressions"][0]["kind"], "external");
        assert!(!cases(&folder).to_string().contains("failure"), "{command}");
    }
}

#[test]
fn a_campaign_reports_its_reduced_cases() {
    let folder = mixed();
    let fuzz = format!("fuzz --programs 60 --seed 1 --target mips {FILES}");
    folder.lockstep(&format!("{fuzz} --rules wrong.rules")).exits(1);
    let run = sarif(&folder);
    let file = run.pointer("/results/0/locations/0/physicalLocation/artifactLocation/uri").unwrap();
    assert!(text(&folder, file.as_str().unwrap()).contains("sdiv"));
    assert!(cases(&folder).to_string().contains("failure"));
    folder.lockstep(&fuzz).exits(0);
    assert_eq!(cases(&folder), json!({ "the command ran to its end": "passed" }));
}

#[test]
fn a_name_from_the_input_stays_text() {
    let folder = mixed();
    folder.write("a #1.ll", MIXED.replace("@half", r#"@"<b>&]]>\01\EF\BF\BF[a](b){0}""#));
    folder.lockstep(&format!("{} {FILES}", VERIFY.replace("in.ll", "'a #1.ll'"))).exits(1);
    assert_eq!(cases(&folder)[r"<b>&]]>\u{1}\u{ffff}[a](b){0} on aarch64"], "failure");
    let result = sarif(&folder)["results"][0].take();
    assert!(result["message"]["text"].as_str().unwrap().contains("[a] (b){{0}}"), "{result}");
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%20%231.ll"
    );
}

#[test]
fn an_error_leaves_no_earlier_pass_and_replaces_no_input() {
    let folder = mixed();
    folder.lockstep(&format!("{VERIFY} --function same {FILES}")).exits(0);
    folder.lockstep(&format!("verify missing.ll {FILES}")).exits(2);
    assert_eq!(cases(&folder), json!({ "the command ran to its end": "error" }));
    assert_eq!(sarif(&folder)["invocations"][0]["executionSuccessful"], false);
    folder.lockstep("verify --junit in.ll in.ll").exits(2).says("names an input");
    assert_eq!(text(&folder, "in.ll"), MIXED);
    folder.lockstep("verify in.ll --sarif no/such/folder").exits(2).says("cannot write");
}

#[test]
fn a_page_shows_the_failing_step_as_a_diff() {
    let folder = mixed();
    let of_llc = checkout("corpus/cases/and-or-const-wrong-operand.ll");
    for (subject, removed) in [
        ("in.ll --rules wrong.rules", "G_SDIV"),
        (&format!("'{of_llc}' --llc 'llc-14 -global-isel'"), "G_AND"),
    ] {
        let report = folder.lockstep(&format!("triage {subject} --target aarch64 --json")).json();
        let page = text(&folder, report["findings"][0]["page"].as_str().unwrap());
        let has = |class, words| page.lines().any(|it| it.contains(class) && it.contains(words));
        assert!(has("class=\"removed\"", removed) && has("class=\"added\"", "G_"), "{page}");
    }
}

/// Stops with its first word as the message, on a module that has code.
const CRASHING_LLC: &str = r#"
case "$*" in *--version* | *--help*) exec llc-22 "${@:2}" ;; esac
module=$(cat)
grep -q '^define' <<<"$module" && echo "LLVM ERROR: $1" >&2 && exit 1
exec llc-22 "${@:2}" <<<"$module"
"#;

#[test]
fn a_crash_is_shared_in_other_words_but_not_for_another_reason() {
    let folder = Folder::with("in.ll", "define void @f() {\n  ret void\n}\n");
    folder.write("llc", CRASHING_LLC);
    let against = |message: &str| {
        folder.lockstep(&format!(
            "verify in.ll --target mips {FILES} --llc 'bash llc \"no such libcall\"' \
             --baseline-llc 'bash llc \"{message}\"'"
        ))
    };
    against("No such libcall!").exits(3).says("as the baseline shares it: in.ll: crash");
    assert_eq!(states(&folder), ["unchanged"]);
    against("ran out of registers").exits(1);
    assert_eq!(states(&folder), ["new"]);
}

/// Passes a wrong argument for the values that its first word matches.
const MISPLACING_LLC: &str = r#"sed "s/icmp ult i8 %x, 0/icmp $1 i8 %x, 0/" | llc-22 "${@:2}""#;

#[test]
fn a_wrong_argument_is_shared_on_other_inputs_but_a_wrong_result_is_not() {
    let against = |tail: &str| {
        let text = format!(
            "; run: f(200)\ndeclare i8 @g(i8)\ndefine i8 @f(i8 %x) {{\n  %c = icmp ult i8 %x, 0\n  \
             %z = zext i1 %c to i8\n  {tail}\n  ret i8 %r\n}}\n"
        );
        let folder = Folder::with("in.ll", text);
        folder.write("llc", MISPLACING_LLC);
        folder.lockstep(
            "verify in.ll --target mips --llc 'bash llc slt' --baseline-llc 'bash llc sge' --json",
        )
    };
    let report = against("%r = call i8 @g(i8 %z)").exits(3).json();
    assert!(number(&report, "/baseline/shared") > 0 && report["shared"][0]["function"] == "f");
    against("%r = or i8 %z, 0").exits(1);
}
