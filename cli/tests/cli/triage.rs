//! `lockstep triage`, and the triage that goes with a campaign.

use crate::support::{Folder, checkout, number};
use crate::wrong_rules::UNGUARDED;
use serde_json::Value;
use std::os::unix::fs::MetadataExt;

const NAME: &str = "<img src=x onerror=alert(1)>`</title>";

fn failing_folder() -> Folder {
    let body = "  %big = mul nsw i64 %x, %y\n  %set = or i64 %big, 12\n  %kept = and i64 %set, 10\n  \
                %sum = add i64 %kept, %y\n  ret i64 %sum\n";
    let folder =
        Folder::with("in.ll", format!("define i64 @\"{NAME}\"(i64 %x, i64 %y) {{\n{body}}}\n"));
    folder.write("wrong.rules", UNGUARDED);
    folder
}

fn triage(folder: &Folder, arguments: &str) -> Value {
    folder.lockstep(&format!("triage {arguments} --out out --json")).exits(1).json()["findings"][0]
        .take()
}

fn text<'a>(finding: &'a Value, pointer: &str) -> &'a str {
    finding
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_else(|| panic!("no {pointer} in {finding}"))
}

/// The document as a browser understands it.
fn in_browser(folder: &Folder, page: &str) -> String {
    let as_root = folder.path("").metadata().unwrap().uid() == 0;
    let dom = folder.tool(&format!(
        "timeout 120 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
         --disable-background-networking --disable-component-update --user-data-dir=profile {} \
         --dump-dom 'file://{}'",
        if as_root { "--no-sandbox" } else { "" },
        folder.path(page).display(),
    ));
    String::from_utf8(dom).unwrap()
}

#[test]
fn a_wrong_rule_gives_a_minimal_regression_file() {
    let folder = failing_folder();
    let finding = triage(&folder, "in.ll --rules wrong.rules");
    assert_eq!([&finding["pass"], &finding["rule"]], ["combine", "drop-the-or"]);
    assert_eq!(number(&finding, "/instructions"), 3);
    let reduced = text(&finding, "/reduced");
    let file = String::from_utf8(folder.read(reduced)).unwrap();
    assert!(["(0) == 1", "or i8", ", 1\n"].iter().all(|part| file.contains(part)), "{file}");
    folder
        .lockstep(&format!("verify {reduced} --rules wrong.rules --inputs 0"))
        .exits(1)
        .says("miscompile");
    folder.lockstep(&format!("verify {reduced}")).exits(0);
    assert_eq!(triage(&folder, "in.ll --rules wrong.rules --jobs 1"), finding);
}

#[test]
fn the_page_marks_the_step_and_keeps_names_as_text() {
    let folder = failing_folder();
    let dom = in_browser(&folder, text(&triage(&folder, "in.ll --rules wrong.rules"), "/page"));
    assert!(dom.contains("&lt;img src=x") && !dom.contains("<img"), "{dom}");
    assert!(
        dom.contains("<section class=\"wrong\"><h3>combine</h3>") && dom.contains("disassembly")
    );
    let is_valued = |row: &str| {
        row.contains("\"marked\"") && row.contains("G_OR") && !row.ends_with("\"note\">")
    };
    assert!(dom.replace('\n', "").split("</td></tr>").any(is_valued), "{dom}");
}

#[test]
fn a_file_that_does_not_fail_gets_a_plain_statement() {
    let folder = failing_folder();
    folder.lockstep("triage in.ll --out out").exits(0).says("in.ll does not fail");
    assert!(!folder.path("out").exists());
}

#[test]
fn a_wrong_run_line_is_not_blamed_on_the_compiler() {
    let folder = Folder::with("in.ll", "; run: f(1) == 2\ndefine i8 @f(i8 %x) {\n  ret i8 %x\n}\n");
    assert_eq!(text(&triage(&folder, "in.ll"), "/blame/culprit"), "the run line");
}

#[test]
fn a_rule_that_breaks_inflate_is_found_from_the_whole_module() {
    let folder = Folder::with("wrong.rules", "low-mask: xor(shl(-1, n), -1) => shl(1, n)\n");
    let source = checkout(".deps/c-sources/libz-sys/src/zlib/inflate.c");
    folder.clang("mips", &format!("-S -emit-llvm '{source}' -o in.ll"));
    let finding = triage(&folder, "in.ll --rules wrong.rules");
    assert_eq!(finding["rule"], "low-mask");
    assert!(number(&finding, "/instructions") <= 4, "{finding}");
}

#[test]
fn an_artifact_is_taken_as_the_program_that_it_stands_for() {
    let folder =
        Folder::with("wrong.rules", "[select mips]\nmips-constant: constant(C) => LI(C + 1)\n");
    std::fs::create_dir(folder.path("execute_mips")).unwrap();
    folder.write("execute_mips/crash-00", Vec::from_iter((0..=255_u8).map(|n| n.wrapping_mul(37))));
    let finding = triage(&folder, "execute_mips/crash-00 --rules wrong.rules");
    assert_eq!([&finding["target"], &finding["rule"]], ["mips", "mips-constant"]);
}

#[test]
fn a_campaign_groups_its_findings_by_blame() {
    let folder = failing_folder();
    let report =
        folder.lockstep("fuzz --rules wrong.rules --programs 100 --out out --json").exits(1).json();
    let findings = report["findings"].as_array().unwrap();
    let index = String::from_utf8(folder.read("out/index.html")).unwrap();
    assert!(findings.len() > 1, "{report}");
    for finding in findings {
        assert_eq!(text(finding, "/blame/culprit"), "rule drop-the-or");
        assert!(index.contains(text(finding, "/page").trim_start_matches("out/")));
    }
    let summary = String::from_utf8(folder.read("out/summary.md")).unwrap();
    assert_eq!([index.matches("<h2>").count(), summary.matches("### ").count()], [1, 1]);
}

#[test]
fn planted_rules_are_blamed_on_their_cases() {
    for name in ["cmp-imm-adjust-wraps", "zextload-then-sext", "widen-keeps-wrap-flag"] {
        let (case, rules) = (
            checkout(&format!("corpus/cases/{name}.ll")),
            checkout(&format!("corpus/faults/{name}.rules")),
        );
        let finding = triage(&Folder::new(), &format!("'{case}' --rules '{rules}'"));
        let planted = std::fs::read_to_string(rules).unwrap();
        assert!(planted.contains(&format!("\n{}:", text(&finding, "/rule"))), "{finding}");
    }
}

#[cfg(feature = "planted-faults")]
#[test]
fn a_fault_after_selection_gets_its_stage_and_instruction() {
    let folder = Folder::with("in.ll", "define i64 @f(i32 %a, i64 %b) {\n  ret i64 %b\n}\n");
    let mut command = folder.command("triage in.ll --target mips --json");
    let child = command.env("LOCKSTEP_FAULT", "abi-wide-arg-alignment").spawn().unwrap();
    let finding = &crate::support::finish(child).exits(1).json()["findings"][0];
    assert_eq!(text(finding, "/blame/culprit"), "stage lower-calls");
    assert!(text(finding, "/blame/instruction").contains("$a1"), "{finding}");
}

/// To refute the rule, the solver would have to factor the number. The run line has the factors.
#[test]
fn a_wrong_step_that_the_solver_cannot_decide_is_found_by_bisection() {
    let product = 4_093_082_899_u64 * 2_860_486_313;
    let rule = format!("no-factors: icmp(eq, mul(zext(x), zext(y)), {product}) => 0\n");
    let folder = Folder::with("wrong.rules", rule);
    let body = format!(
        "  %a = zext i32 %x to i64\n  %b = zext i32 %y to i64\n  %p = mul i64 %a, %b\n  \
         %r = icmp eq i64 %p, {product}\n  ret i1 %r\n"
    );
    folder.write(
        "in.ll",
        format!("; run: f(4093082899, 2860486313)\ndefine i1 @f(i32 %x, i32 %y) {{\n{body}}}\n"),
    );
    let finding = triage(&folder, "in.ll --rules wrong.rules --target aarch64");
    assert_eq!([&finding["kind"], &finding["rule"]], ["miscompile", "no-factors"]);
    assert_eq!(text(&finding, "/blame/evidence"), "bisecting the steps finds it");
}
