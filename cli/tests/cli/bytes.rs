//! Proofs that reach the bytes: of our own code, of llc's, and of code with a planted fault.

use crate::support::{Folder, LEVELS, TARGETS, checkout, number, one_side};

#[test]
fn our_own_code_is_proved_with_no_run() {
    let (folder, files) = (Folder::new(), ["corpus/bytes", "corpus/cases"].map(checkout).join(" "));
    for options in ["-O0", "-O2", "--registers 5 --branch-range 16"] {
        let report = folder
            .lockstep(&format!("verify {files} {options} --only proofs --json"))
            .exits(0)
            .json();
        assert_eq!(number(&report, "/code/proved"), number(&report, "/functions/total"));
        assert_eq!(number(&report, "/runs/total"), 0);
    }
}

#[test]
fn a_function_that_is_proved_needs_no_compared_run() {
    let folder =
        Folder::with("f.ll", "define i32 @f(i32 %x) {\n  %q = udiv i32 %x, 0\n  ret i32 %q\n}\n");
    folder.lockstep("verify f.ll").exits(0).says("3 functions proved to the bytes");
    assert_eq!(
        number(&folder.lockstep("verify f.ll --only runs --json").exits(3).json(), "/code/total"),
        0
    );
}

#[test]
fn what_the_proof_does_not_cover_is_named_and_needs_a_run() {
    let text = "define i8 @f(i8 %n) {\n  %size = or i8 %n, 1\n  %room = alloca i8, i8 %size\n  store volatile i8 %n, ptr %room\n  ret i8 %n\n}\n";
    let folder = Folder::with("f.ll", text);
    let reason = "a stack that grows while the function runs";
    folder.lockstep("verify f.ll --only proofs").exits(3).says(reason);
    folder.lockstep("verify f.ll").exits(0).says(reason).says("0 functions proved, 3 only tested");
}

#[cfg(feature = "planted-faults")]
#[test]
fn each_late_fault_is_refuted_by_the_proof_alone() {
    let (folder, list) =
        (Folder::new(), std::fs::read_to_string(checkout("corpus/faults/late.txt")).unwrap());
    let mut missed = Vec::new();
    for line in list.lines().filter(|it| !it.starts_with('#')) {
        let [name, stage, options, _] = Vec::from_iter(line.split(" | "))[..] else {
            panic!("{line}")
        };
        let arguments = format!(
            "verify {} --only proofs --json --function {options}",
            checkout("corpus/bytes/late.ll")
        );
        let output = folder.command(&arguments).env("LOCKSTEP_FAULT", name).output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let finding = &report["findings"][0];
        let names_place = finding["instruction"].is_string() || stage == "object";
        if output.status.code() != Some(1)
            || report["code"]["refuted"] != 1
            || finding["pass"] != stage
            || !names_place
        {
            missed.push(format!("{name}: {report}"));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

const SUM: &str = "\
define i32 @sum(ptr %p, i32 %n) {
entry:
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %next, %turn ]
  %sum = phi i32 [ 0, %entry ], [ %more, %turn ]
  %at = getelementptr i32, ptr %p, i32 %i
  %value = load i32, ptr %at
  %more = add i32 %sum, %value
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %turn
exit:
  ret i32 %more
}
";

#[test]
fn a_loop_in_an_object_is_proved_with_no_hint() {
    let folder = Folder::with("sum.ll", SUM);
    for (target, level) in TARGETS.into_iter().flat_map(|it| LEVELS.map(|level| (it, level))) {
        folder.lockstep(&format!("compile sum.ll --target {target} {level} -o sum.o")).exits(0);
        folder.lockstep("check sum.ll sum.o").exits(0).says("proved: @sum");
        let report = folder
            .lockstep(&format!("verify sum.ll --target {target} {level} --llc llc-22 --json"))
            .exits(0)
            .json();
        assert_eq!(number(&report, "/code/proved"), 1);
    }
}

#[test]
fn an_object_that_is_wrong_on_one_input_is_refuted() {
    let function =
        |body: &str| format!("define i32 @f(i32 %x) {{\n  %r = mul i32 %x, 3\n{body}\n}}\n");
    let folder = Folder::with("right.ll", function("  ret i32 %r"));
    folder.write(
        "wrong.ll",
        function(
            "  %is = icmp eq i32 %x, 1592594996\n  %s = select i1 %is, i32 0, i32 %r\n  ret i32 %s",
        ),
    );
    for target in TARGETS {
        folder.lockstep(&format!("compile wrong.ll --target {target} -o wrong.o")).exits(0);
        folder.lockstep("check right.ll wrong.o").exits(1).says("refuted: @f");
    }
    folder.lockstep("check right.ll wrong.o --target aarch64").exits(2).says("another target");
}

#[test]
fn right_code_is_proved_and_its_wrong_twin_is_not() {
    let text = std::fs::read_to_string(checkout("corpus/object-pairs.txt")).unwrap();
    let mut wrong = Vec::new();
    for case in text.split("\n== ").skip(1) {
        let (head, lines) = case.split_once('\n').unwrap();
        let target = head.split_once(':').unwrap().0;
        for (own, other, is_right) in [('-', '+', true), ('+', '-', false)] {
            let text = one_side(lines, own, other) + "\n~~\n";
            let [ir, code, rest, ..] = Vec::from_iter(text.split("~~"))[..] else {
                panic!("{head}")
            };
            let modes = if target == "aarch64" { "" } else { ".set noreorder; .set noat" };
            let start = r#".section .note.GNU-stack, ""; .text; .globl f; .p2align 2; .type f, @function; f:"#;
            // The assembly has no unwind tables.
            let folder = Folder::with("f.ll", ir.replace(") {\n", ") nounwind {\n"));
            folder.write("f.s", format!("{modes}\n{start}\n{code}\n.size f, . - f\n{rest}\n"));
            folder.clang(target, "-fPIC -c f.s");
            let outcome = folder.lockstep("check f.ll f.o --function f");
            if outcome.stdout.starts_with("proved") != is_right || !outcome.stderr.is_empty() {
                wrong.push(format!("{head} ({own}): {}{}", outcome.stdout, outcome.stderr));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_personality_counts_where_there_is_no_landing_pad() {
    let text = "declare void @g()\ndeclare i32 @__gcc_personality_v0(...)\ndeclare void @abort()\n\
        define i32 @f(i32 %x) {\n  call void @g()\n  ret i32 %x\n}\n";
    let folder = Folder::with("f.ll", text);
    folder.tool("llc-22 -mtriple=aarch64-linux-gnu f.ll -o right.s");
    let right = String::from_utf8(folder.read("right.s")).unwrap();
    for (personality, code) in [("__gcc_personality_v0", 0), ("abort", 3)] {
        let start = format!(".cfi_startproc\n.cfi_personality 0x1b, {personality}");
        folder.write("f.s", right.replace(".cfi_startproc", &start));
        folder.clang("aarch64", "-c f.s");
        folder.lockstep("check f.ll f.o").exits(code);
    }
}

#[test]
fn a_routine_that_is_compiled_to_a_call_of_itself_is_not_proved() {
    let text =
        "define float @fmodf(float %a, float %b) {\n  %r = frem float %a, %b\n  ret float %r\n}\n";
    Folder::with("f.ll", text).lockstep("verify f.ll --only proofs").exits(3).says("calls itself");
}

#[test]
fn a_frozen_value_that_llc_lets_change_is_found() {
    let text = "define i32 @f(i32 %x) {\n  %any = freeze i32 poison\n  %sum = xor i32 %x, %any\n  \
        %kept = call i32 @g(i32 %sum)\n  %r = xor i32 %kept, %any\n  ret i32 %r\n}\n\
        define i32 @g(i32 %x) noinline {\n  %room = alloca i32\n  store volatile i32 77777, ptr %room\n  ret i32 %x\n}\n";
    let folder = Folder::with("f.ll", text);
    folder.lockstep("verify f.ll --target aarch64 --llc llc-22").exits(1).says("miscompile");
    folder.lockstep("verify f.ll --target aarch64").exits(0);
}

#[test]
fn a_right_object_is_not_refuted_for_what_its_compiler_may_assume() {
    let source = "void stop(void);\n\
        int typed(int *i, float *f) { int a = *i; *f = 2; return a + i[0] + i[1]; }\n\
        int jumps(int n) { static void *to[] = {&&a, &&b}; goto *to[n & 1]; a: stop(); b: return n; }\n\
        void traps(void) { __builtin_trap(); }\n";
    let folder = Folder::with("f.c", source);
    folder.clang("aarch64", "-ftrap-function=stop -S -emit-llvm f.c");
    folder.tool("llc-22 -relocation-model=pic -filetype=obj f.ll");
    folder.lockstep("check f.ll f.o").exits(3).says("0 refuted");
    folder.lockstep("verify f.ll --llc llc-22").exits(3);
}
