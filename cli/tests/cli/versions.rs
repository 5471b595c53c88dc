//! Text, bitcode and llcs of other versions of LLVM than 22.

use crate::support::{Folder, checkout, number};
use std::os::unix::fs::PermissionsExt;

const PRODUCT: &str = "define i8 @f(i8 %x) {\n  %r = mul i8 %x, 4\n  ret i8 %r\n}\n";

fn script(folder: &Folder, name: &str, text: &str) {
    std::fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    folder.write(name, format!("#!/bin/bash\n{text}\n"));
    std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn newer_text_gives_the_results_of_its_run_lines() {
    let files = checkout("corpus/newer");
    let report = Folder::new().lockstep(&format!("verify '{files}' --json")).exits(0).json();
    assert_eq!(number(&report, "/functions/compared"), number(&report, "/functions/total"));
}

#[test]
fn an_older_llc_gets_newer_literals_in_its_own_words() {
    let file = checkout("corpus/newer/literals.ll");
    let verify = format!("verify '{file}' --target aarch64 --llc llc-22 --json");
    assert_ne!(number(&Folder::new().lockstep(&verify).exits(0).json(), "/functions/reprinted"), 0);
}

#[test]
fn what_is_not_modelled_of_newer_text_is_named() {
    let cases = [
        ("define void @f() #0 { ret void }\nattributes #0 = { nounwind later(3) }", "later"),
        ("define void @f(ptr nonnull later %p) { ret void }", "the attribute later"),
        ("define void @f(ptr %p) { call void %p(ptr later align 4 %p) ret void }", "later"),
        ("define void @f() denormal_fpenv(ieee, float: dynamic) { ret void }", "denormal"),
        ("define void @f() { call void @llvm.later() ret void }", "the intrinsic llvm.later"),
    ];
    for (text, name) in cases {
        Folder::with("a.ll", text).lockstep("verify a.ll --target aarch64").exits(3).says(name);
    }
}

#[test]
fn each_command_takes_bitcode() {
    let folder = Folder::with("a.ll", PRODUCT);
    folder.write("wrong.ll", PRODUCT.replace("mul", "mul nuw"));
    folder.write("typed.ll", "define i8 @f(i8* %p) {\n  %r = load i8, i8* %p\n  ret i8 %r\n}\n");
    std::fs::create_dir(folder.path("old")).unwrap();
    folder.tool("llvm-as-22 a.ll -o a.bc");
    folder.tool("llvm-as-22 wrong.ll -o wrong.bc");
    folder.tool("llvm-as-14 typed.ll -o old/typed.bc");
    folder.lockstep("compile a.bc --target mips -o a.o").exits(0);
    folder.lockstep("run a.bc f 3").exits(0).says("12");
    folder.lockstep("verify old --target aarch64 --llc llc-14").exits(0);
    folder.lockstep("triage a.bc --target aarch64 --llc llc-22").exits(0);
    folder.lockstep("reduce a.bc --test true").exits(0);
    folder.lockstep("check a.ll a.bc").exits(0);
    folder.lockstep("check a.bc wrong.bc").exits(1);
}

#[test]
fn bitcode_goes_to_an_llvm_dis_that_is_new_enough() {
    let folder = Folder::with("a.ll", PRODUCT);
    folder.tool("llvm-as-22 a.ll -o a.bc");
    let with_path = |tools: &str| {
        let mut command = folder.command("check a.bc a.ll");
        let output = command.env("PATH", folder.path(tools)).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    script(&folder, "old/llvm-dis", "echo LLVM version 14.0.6");
    script(&folder, "broken/llvm-dis-23", "echo 'llvm-dis: error: no luck' >&2; exit 1");
    assert!(with_path("none").contains("bitcode of LLVM 22, and there is no llvm-dis on the PATH"));
    assert!(with_path("old").contains("the newest llvm-dis on the PATH is of LLVM 14"));
    assert!(with_path("broken").contains("llvm-dis-23` cannot read it: no luck"));

    script(&folder, "build/llc", r#"exec llc-22 "$@""#);
    script(&folder, "build/llvm-dis", r#"llvm-dis-22 "$@" | sed s/@f/@beside/"#);
    folder.lockstep("run a.bc beside 3 --target aarch64 --llc build/llc").exits(0);
}

/// Passes for LLVM's main branch, with this edit of what it prints.
fn later_llc(folder: &Folder, options: &str, printed: &str) {
    let text = format!(
        r#"[[ $* == *--version* ]] && exec echo 'LLVM version 24.0.0git'
{options}
words=("${{@//ir-translator/irtranslator}}")
words=("${{words[@]//reg-bank-select/regbankselect}}")
{{ llc-22 "${{words[@]//load-store-opt/loadstore-opt}}" 2>&1 >&3 | sed -E '
s/irtranslator/ir-translator/; s/regbankselect/reg-bank-select/; s/loadstore-opt/load-store-opt/
{printed}' >&2; exit "${{PIPESTATUS[0]}}"; }} 3>&1"#
    );
    script(folder, "llc", &text);
}

#[test]
fn a_later_llc_has_its_passes_validated_under_either_pass_manager() {
    let pipeline = "[[ $* == *-print-pipeline-passes* ]] && exec echo 'require<profile-summary>,\
        function(verify,machine-function(ir-translator,aarch64-prelegalizer-combiner,localizer,\
        load-store-opt,legalizer,aarch64-postlegalizer-combiner,aarch64-postlegalizer-lowering,\
        reg-bank-select<fast>,instruction-select),invalidate<machine-function-info>)'";
    let classes = r"/^Pass Arguments/d
        s/^# (\*\*\* IR Dump \w+ \w+) \(.*/; \1Pass on f ***/";
    for (options, printed) in [("", ""), (pipeline, classes)] {
        let folder = Folder::with("a.ll", PRODUCT);
        let verify = "verify a.ll --target aarch64 --llc './llc -global-isel' --json";
        later_llc(&folder, options, printed);
        assert_ne!(number(&folder.lockstep(verify).exits(0).json(), "/steps/proved"), 0);
        later_llc(&folder, options, &format!("{printed}\ns/G_MUL/G_ADD/"));
        let report = folder.lockstep(verify).exits(1).json();
        assert_eq!(report["findings"][0]["pass"], "ir-translator", "{report}");
    }
}
