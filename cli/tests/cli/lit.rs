//! `lockstep lit`, on tests of our own in LLVM's form.

use crate::support::{Folder, number};
use serde_json::Value;

fn mir(run: &str, properties: &str, body: &str) -> String {
    let body = String::from_iter(body.lines().map(|it| format!("    {}\n", it.trim())));
    format!(
        "# RUN: llc -mtriple={run} %s -o - | FileCheck %s\n---\nname: f\n{properties}\
         tracksRegLiveness: true\nbody: |\n  bb.0:\n{body}...\n"
    )
}

const SUBTRACTION: &str = "liveins: $w0, $w1
    %0:_(s32) = COPY $w0
    %1:_(s32) = COPY $w1
    %2:_(s8) = G_TRUNC %0
    %3:_(s8) = G_TRUNC %1
    %4:_(s8) = G_SUB %2, %3
    %5:_(s32) = G_ZEXT %4
    $w0 = COPY %5";

const SELECTED: &str = "liveins: $w0, $w1
    %0:gpr(s32) = COPY $w0
    %1:gpr(s32) = COPY $w1
    %2:gpr(s32) = G_SUB %0, %1
    $w0 = COPY %2
    RET_ReallyLR implicit $w0";

const IR: &str = "; RUN: llc -mtriple=aarch64 \\\n; RUN:   -O2 < %s | FileCheck %s
define i32 @f(i32 %a, i32 %b) {\n%r = sub i32 %a, %b\nret i32 %r\n}";

fn suite() -> Folder {
    let folder = Folder::with("generic.mir", mir("aarch64 -run-pass=legalizer", "", SUBTRACTION));
    let properties = "legalized: true\nregBankSelected: true\n";
    folder.write("select.mir", mir("aarch64 -run-pass=instruction-select", properties, SELECTED));
    let riscv = SUBTRACTION.replace("$w", "$x1");
    folder.write("riscv.mir", mir("riscv32 -run-pass=legalizer", "", &riscv));
    folder.write("whole.ll", IR);
    folder
}

fn counts(report: &Value) -> [u64; 4] {
    ["proved", "tested", "refuted", "unchecked"]
        .map(|it| number(report, &format!("/functions/{it}")))
}

#[test]
fn a_pass_a_selection_and_a_compilation_are_proved() {
    let report = suite().lockstep("lit . --llc llc-22 --json").exits(0).json();
    assert_eq!(counts(&report), [4, 0, 0, 0]);
    let totals =
        ["generic", "selection", "ir"].map(|it| number(&report, &format!("/kinds/{it}/total")));
    assert_eq!(totals, [2, 1, 1]);
}

#[test]
fn a_wrong_llc_is_refuted_in_each_kind_of_test() {
    let folder = suite();
    folder.edited_llc("aarch64", "s/sub\t/add\t/");
    let script = "[[ $* == *-run-pass=[li]* ]] || exec ./llc \"$@\"
        llc-22 \"$@\" | sed 's/G_SUB/G_ADD/; s/SUBSWrr/ADDSWrr/'";
    folder.script("wrong", script);
    let report = folder.lockstep("lit . --llc ./wrong --json --junit out.xml").exits(1).json();
    assert_eq!(counts(&report), [0, 0, 4, 0]);
    assert_eq!(String::from_utf8(folder.read("out.xml")).unwrap().matches("<failure").count(), 4);
}

#[test]
fn a_function_that_gives_nothing_is_not_counted_as_proved() {
    let undefined = "%0:_(s8) = G_IMPLICIT_DEF\n%1:_(s32) = G_ANYEXT %0\n$w0 = COPY %1";
    let folder = Folder::with("undefined.mir", mir("aarch64 -run-pass=legalizer", "", undefined));
    folder.write("empty.mir", mir("aarch64 -run-pass=legalizer", "", "RET_ReallyLR"));
    folder.write("never.ll", "; RUN: llc -mtriple=mips < %s\ndefine i32 @f() {\nunreachable\n}");
    let report = folder.lockstep("lit . --llc llc-22 --json").exits(3).json();
    assert_eq!(counts(&report), [0, 0, 0, 3]);
}

#[test]
fn a_run_line_runs_nothing_but_llc_and_writes_no_file() {
    let lines = "; RUN: touch first; llc -mtriple=aarch64 %s -o second > third && touch fourth
        ; RUN: llc -mtriple=aarch64 $(touch fifth) %s
        ; RUN: llc -mtriple=aarch64 -load=./sixth.so %s\n";
    let folder = Folder::with("in.ll", format!("{lines}{}", IR.split_once("%s\n").unwrap().1));
    folder
        .lockstep("lit in.ll --llc llc-22")
        .exits(3)
        .says("-load is refused")
        .says("1 function proved");
    let names = std::fs::read_dir(folder.path("")).unwrap().map(|it| it.unwrap().file_name());
    let made = ["first", "second", "third", "fourth", "fifth"];
    assert_eq!(Vec::from_iter(names.filter(|it| made.iter().any(|name| it == name))), [""; 0]);
}

#[test]
fn darwins_code_is_only_tested_and_says_so() {
    let folder = Folder::with("in.ll", IR.replace("aarch64", "arm64-apple-ios"));
    folder.lockstep("lit in.ll --llc llc-22").exits(3).says("not in Mach-O").says("1 only tested");
    folder.edited_llc("aarch64", "s/sub\t/add\t/");
    folder.lockstep("lit in.ll --llc ./llc").exits(1);
}

#[test]
fn a_pass_that_is_right_but_for_poison_is_only_tested() {
    let select = "liveins: $q0, $q1
        %0:_(<2 x s64>) = COPY $q0
        %1:_(<2 x s64>) = COPY $q1
        %2:_(<2 x s1>) = G_ICMP intpred(ne), %0, %0
        %3:_(<2 x s64>) = G_SELECT %2, %1, %0
        $q0 = COPY %3";
    let folder = Folder::with("in.mir", mir("aarch64 -run-pass=legalizer", "", select));
    let report =
        folder.lockstep("lit . --llc llc-22 --json").exits(3).says("its runs agree").json();
    assert_eq!(counts(&report), [0, 1, 0, 0]);
}

#[test]
fn a_fault_that_no_run_could_show_is_not_tested() {
    let body = "liveins: $x0
        %0:_(p0) = COPY $x0
        %1:_(s64) = G_LOAD %0 :: (load (s64), align 1)
        %2:_(s64) = G_ADD %1, %1
        $x0 = COPY %2";
    for edit in ["s/align 1/align 16/", "s/(load/(invariant load/", "s/(load/(volatile load/"] {
        let folder = Folder::with("in.mir", mir("aarch64 -run-pass=legalizer", "", body));
        let script =
            format!("[[ $* == *=legalizer* ]] || exec llc-22 \"$@\"\nllc-22 \"$@\" | sed '{edit}'");
        folder.script("llc", &script);
        let report = folder.lockstep("lit in.mir --llc ./llc --json").json();
        assert_eq!(counts(&report)[..2], [0, 0], "{edit}");
    }
}

#[test]
fn an_accepted_finding_does_not_cover_another_run_line() {
    let folder = Folder::with("in.ll", format!("; RUN: llc -mtriple=aarch64 -O0 %s\n{IR}"));
    folder.edited_llc("aarch64", "s/subs?\t/add\t/");
    let report = folder.lockstep("lit in.ll --llc ./llc --json").exits(1).json();
    folder.write("known.txt", report["findings"][0]["id"].as_str().unwrap());
    let report = folder.lockstep("lit in.ll --llc ./llc --accept known.txt --json").exits(1).json();
    assert_eq!(["findings", "accepted"].map(|it| report[it].as_array().unwrap().len()), [1, 1]);
}

#[test]
fn a_result_in_memory_is_no_fault_of_the_translator() {
    let test = "; RUN: llc -mtriple=aarch64 -global-isel %s
        define [9 x i64] @f() {\nret [9 x i64] zeroinitializer\n}";
    let report =
        Folder::with("in.ll", test).lockstep("lit in.ll --llc llc-22 --json").exits(0).json();
    assert_eq!(counts(&report), [1, 0, 0, 0]);
}

#[test]
fn a_processor_that_llc_ignores_is_a_gap() {
    let test = "; RUN: llc -mtriple=aarch64 -mcpu=unheard-of %s
        define float @f(float %x) {\n%r = fneg float %x\nret float %r\n}";
    Folder::with("in.ll", test).lockstep("lit in.ll --llc llc-22").exits(3).says("does not know");
}

#[test]
fn a_profiling_call_with_a_convention_of_its_own_is_no_fault() {
    let test = "; RUN: llc -mtriple=mips-elf %s
        define void @f() \"instrument-function-entry-inlined\"=\"_mcount\" {\nret void\n}";
    let direct = "; RUN: llc -mtriple=mips %s
        declare void @_mcount()
        define void @f() {\ncall void @_mcount()\nret void\n}";
    for test in [test, direct] {
        Folder::with("in.ll", test).lockstep("lit in.ll --llc llc-22").exits(3);
    }
}

#[test]
fn a_load_that_checks_the_return_address_is_no_fault() {
    let test = "; RUN: llc -mtriple=aarch64 -aarch64-authenticated-lr-check-method=load %s
        declare i32 @g()
        define i32 @f() \"sign-return-address\"=\"all\" {\n%r = tail call i32 @g()\nret i32 %r\n}";
    Folder::with("in.ll", test).lockstep("lit in.ll --llc llc-22").exits(3);
}

#[test]
fn a_result_address_in_the_way_of_windows_is_neither_a_fault_nor_compiled() {
    let test = "; RUN: llc -mtriple=aarch64 %s
        define void @f(ptr inreg sret(i64) %p) {\nstore i64 1, ptr %p\nret void\n}";
    let folder = Folder::with("in.ll", test);
    folder.lockstep("lit in.ll --llc llc-22").exits(3);
    folder.lockstep("compile in.ll --target aarch64 -o out.o").exits(3).says("sret with inreg");
}

#[test]
fn a_quad_with_any_number_of_digits_is_read_as_llc_reads_it() {
    let digits = "123456789abcdef00fedcba98765432111";
    for count in [3, 16, 17, 31, 32, 34] {
        let literal = &digits[..count];
        let module = format!("define fp128 @f() {{\nret fp128 0xL{literal}\n}}");
        Folder::with("in.ll", &module)
            .lockstep("verify in.ll --target aarch64 --llc llc-22")
            .exits(0);
    }
}

#[test]
fn llc_gets_the_test_as_it_is_written() {
    let test = "; RUN: llc -mtriple=aarch64 %s
        define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b) {
          %r = call <4 x i32> @llvm.aarch64.neon.uhadd.v4i32(<4 x i32> %a, <4 x i32> %b)
          ret <4 x i32> %r
        }";
    let folder = Folder::with("in.ll", test);
    folder.lockstep("lit in.ll --llc llc-22").exits(0);
    folder.script("llc", "sed s/neon.uhadd/neon.shadd/ | llc-22 \"$@\"");
    folder.lockstep("lit in.ll --llc ./llc").exits(1);
    // An llc that takes the test only until it is given a triple.
    folder.script("llc", "sed 's/^target triple.*RUN/junk/' | llc-22 \"$@\"");
    folder.lockstep("lit in.ll --llc ./llc").exits(3).says("as Lockstep prints it");
}

#[test]
fn an_alias_a_jump_to_an_argument_and_a_returned_argument_are_no_faults() {
    let alias = "@a = alias void (), ptr @g\ndefine void @g() {\nret void\n}
        define void @f() {\ncall void @a()\nret void\n}";
    let jump = "define i32 @f(ptr %p) {
        indirectbr ptr %p, [label %a, label %b]\na:\nret i32 0\nb:\nret i32 1\n}";
    let returned = |declared, called| {
        format!(
            "declare ptr @g(ptr {declared})\ndefine ptr @f(ptr %p) {{
            %r = tail call ptr @g(ptr {called} %p)\nret ptr %p\n}}"
        )
    };
    for module in [alias, jump, &returned("returned", ""), &returned("returned", "returned")] {
        let folder =
            Folder::with("in.ll", format!("; RUN: llc -mtriple=aarch64 -global-isel %s\n{module}"));
        let report =
            folder.lockstep("lit in.ll --llc llc-22 --allow-undecided --json").exits(0).json();
        assert_eq!(report["functions"]["refuted"], 0);
    }
}

#[test]
fn wrong_code_that_no_run_shows_does_not_pass() {
    let test = "; RUN: llc -mtriple=aarch64 -mattr=-bf16 %s
        define <4 x bfloat> @f(<4 x i32> %a) {
          %r = uitofp <4 x i32> %a to <4 x bfloat>
          ret <4 x bfloat> %r
        }";
    let folder = Folder::with("in.ll", test);
    folder.lockstep("lit in.ll --llc llc-22").exits(3).says("its runs agree, but");
    folder.lockstep("lit in.ll --llc llc-22 --solver-limit 1").exits(1);
}

#[test]
fn a_constrained_operation_is_run_and_never_proved() {
    let test = r#"; RUN: llc -mtriple=aarch64 %s
        define float @f(float %a, float %b) strictfp {
          %c = call i1 @llvm.experimental.constrained.fcmps.f32(float %a, float %b,
            metadata !"olt", metadata !"fpexcept.strict") strictfp
          %d = call float @llvm.experimental.constrained.fsub.f32(float %a, float %b,
            metadata !"round.tonearest", metadata !"fpexcept.strict") strictfp
          %r = select i1 %c, float %d, float %a
          ret float %r
        }"#;
    let folder = Folder::with("in.ll", test);
    let report = folder.lockstep("lit in.ll --llc llc-22 --json").exits(3).json();
    assert_eq!(counts(&report), [0, 1, 0, 0]);
    folder.lockstep("compile in.ll --target aarch64 -o out.o").exits(3).says("strictfp");
    folder.lockstep("check in.ll in.ll").exits(3);
    folder.edited_llc("aarch64", "s/fsub/fadd/");
    folder.lockstep("lit in.ll --llc ./llc").exits(1);
    folder.write("in.ll", test.replace("tonearest", "upward"));
    folder.lockstep("lit in.ll --llc llc-22").exits(3).says("round.upward");
}

#[test]
fn a_crash_on_the_tests_own_command_is_a_finding() {
    let folder = Folder::with("in.ll", IR);
    let script = "[[ $* == *-filetype=* || $* == *--help* || $* == *-version* ]] || kill -SEGV $$
        exec llc-22 \"$@\"";
    folder.script("llc", script);
    folder.lockstep("lit in.ll --llc ./llc").exits(1).says("crash");
}

#[test]
fn the_mir_that_the_translator_printed_is_checked_and_proves_nothing() {
    let test = IR.replace("-O2", "-global-isel -stop-after=irtranslator");
    let folder = Folder::with("in.ll", &test);
    folder.lockstep("lit in.ll --llc llc-22").exits(0);
    let script = "[[ $* == *-stop-after* ]] || exec llc-22 \"$@\"
        llc-22 \"$@\" | sed s/G_SUB/G_ADD/";
    folder.script("llc", script);
    folder.lockstep("lit in.ll --llc ./llc").exits(1).says("irtranslator");
}

#[test]
fn fast_isel_on_mips_gets_the_relocation_model_of_the_test() {
    let folder = Folder::with("in.ll", IR.replace("aarch64", "mipsel -fast-isel"));
    folder.script(
        "llc",
        "[[ $* == *=pic* ]] && exec llc-22 \"$@\"\nsed 's/= sub/= add/' | llc-22 \"$@\"",
    );
    folder.lockstep("lit in.ll --llc ./llc").exits(1);
}

#[test]
fn nothing_is_proved_of_a_file_that_llc_did_not_get_whole() {
    let old = "define i32 @old(i32 %a) {\n%r = call i32 @llvm.ctlz.i32(i32 %a)\nret i32 %r\n}";
    let folder = Folder::with("in.ll", format!("{IR}\n{old}"));
    let report = folder.lockstep("lit in.ll --llc llc-22 --json").exits(3).json();
    assert_eq!(counts(&report), [0, 1, 0, 1]);
}

#[test]
fn two_spellings_of_one_name_are_neither_proved_nor_accused() {
    for [first, second] in
        [["internal i32 @\"0\"", "internal i32 @0"], ["private i32 @f", "i32 @\"\\01f\""]]
    {
        let test = format!(
            "; RUN: llc -mtriple=aarch64 %s
            define {first}() {{\nret i32 1\n}}\ndefine {second}() {{\nret i32 2\n}}"
        );
        let report =
            Folder::with("in.ll", test).lockstep("lit in.ll --llc llc-22 --json").exits(3).json();
        assert_eq!(counts(&report)[..3], [0, 0, 0]);
    }
}
