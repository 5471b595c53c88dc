//! `lockstep check`, on pairs whose verdicts are known.

use crate::support::{Folder, checkout, files, one_side};

fn each_pair_gets_its_verdict(folder: &str, options: &str) {
    for path in files(folder) {
        let text = std::fs::read_to_string(&path).unwrap();
        let expected = text.lines().find_map(|line| line.strip_prefix("; expect: ")).unwrap();
        let code = ["proved", "refuted", "", "undecided"].iter().position(|it| *it == expected);
        let outcome =
            Folder::new().lockstep(&format!("check '{}' --json {options}", path.display()));
        assert_eq!(outcome.json()["verdict"], expected, "{}: {}", path.display(), outcome.stdout);
        outcome.exits(code.unwrap() as i32);
    }
}

#[test]
fn arithmetic_is_decided() {
    each_pair_gets_its_verdict("corpus/arithmetic", "--no-undef-inputs");
}

#[test]
fn memory_calls_and_loops_are_decided_or_left_open() {
    each_pair_gets_its_verdict("corpus/check", "");
}

#[test]
fn each_wrong_module_is_refuted() {
    for path in files("corpus/wrong") {
        let name = path.file_name().unwrap().to_str().unwrap();
        let case = checkout(&format!("corpus/cases/{name}"));
        let outcome = Folder::new().lockstep(&format!("check '{case}' '{}'", path.display()));
        outcome.exits(1);
    }
}

#[test]
fn differences_between_modules_leave_the_verdict_open() {
    let module = |value: u8, more: &str| {
        format!("@g = global i8 {value}\ndefine ptr @f() {{\n  ret ptr @g\n}}\n{more}")
    };
    let folder = Folder::with("a.ll", module(1, ""));
    folder.write("b.ll", module(2, ""));
    folder.write("c.ll", module(1, "define void @h() {\n  ret void\n}\n"));
    folder.lockstep("check a.ll a.ll").exits(0);
    folder.lockstep("check a.ll b.ll --function f").exits(3).says("differ on @g");
    folder.lockstep("check a.ll c.ll").exits(3).says("only one side defines @h");
    folder.lockstep("check a.ll").exits(2).says("@src and @tgt");
}

#[test]
fn modules_are_compared_beyond_their_bodies() {
    let text = std::fs::read_to_string(checkout("corpus/module-pairs.txt")).unwrap();
    for case in text.split("\n== ").skip(1) {
        let (head, lines) = case.split_once('\n').unwrap();
        let (verdict, words) = head.split_once(": ").unwrap();
        let side = |own, other| one_side(lines, own, other);
        let folder = Folder::with("a.ll", side('-', '+'));
        folder.write("b.ll", side('+', '-'));
        let code = ["proved", "refuted", "", "undecided"].iter().position(|it| *it == verdict);
        folder.lockstep("check a.ll b.ll --target mips").exits(code.unwrap() as i32).says(words);
    }
}

#[test]
fn an_argument_may_be_undef_unless_that_is_turned_off() {
    let check = format!("check '{}'", checkout("corpus/check/undef-used-twice.ll"));
    Folder::new().lockstep(&check).exits(1).says("%x = undef");
    Folder::new().lockstep(&format!("{check} --no-undef-inputs")).exits(0);
}

#[test]
fn undef_that_a_function_stores_is_no_input() {
    let path = checkout("corpus/check/undef-stored-before-a-loop.ll");
    Folder::new().lockstep(&format!("check '{path}' --no-undef-inputs")).exits(3);
}

#[test]
fn our_mir_addresses_a_symbol_as_it_is_declared() {
    let program = "@v = thread_local global i8 0\ndefine ptr @f() {\n  ret ptr @v\n}\n";
    let folder = Folder::with("in.ll", program);
    let mir =
        folder.lockstep("compile in.ll --target aarch64 --emit mir -o -").exits(0).stdout.clone();
    assert!(mir.contains("@v(thread_local)"), "{mir}");
    folder.write("a.mir", &mir);
    folder.write("b.mir", mir.replace("@v(thread_local)", "@v(far)"));
    folder.lockstep("check a.mir a.mir").exits(0);
    folder.lockstep("check a.mir b.mir").exits(3).says("not addressed as it is declared");
}

#[test]
fn the_ir_beside_mir_is_compared_whole() {
    let mir = |ir: &str| {
        let body = "name: f\nbody: |\n  bb.0:\n    RET_ReallyLR\n";
        format!("--- |\n  target triple = \"aarch64\"\n  {ir}\n...\n---\n{body}...\n")
    };
    let plain = "@v = global i8 1 define void @f() { ret void }";
    let folder = Folder::with("a.mir", mir(plain));
    for (ir, options, words) in [
        (plain.replace("()", "() naked"), "", "naked"),
        (plain.replace("()", "() prologue i32 0"), "", "prologue"),
        (plain.replace("global", "dso_local global"), "--function f", "`dso_local`"),
        ("@v = global i16 1".into(), "", "size"),
    ] {
        folder.write("b.mir", mir(&ir));
        folder.lockstep(&format!("check a.mir b.mir {options}")).exits(3).says(words);
    }
}

#[test]
fn only_a_volatile_access_that_is_too_wide_may_be_split() {
    let program =
        "define i64 @f(ptr %p) {\n  %v = load volatile i64, ptr %p, align 8\n  ret i64 %v\n}\n";
    let folder = Folder::with("in.ll", program);
    let compile = "compile in.ll --target mips --emit mir --stop-after";
    folder.lockstep(&format!("{compile} fold-branches -o whole.mir")).exits(0);
    folder.lockstep(&format!("{compile} legalize -o split.mir")).exits(0);
    folder.lockstep("check whole.mir split.mir").exits(0);
    folder.lockstep("check split.mir whole.mir").exits(1);
}

#[test]
fn selected_mir_is_checked_against_generic_mir() {
    let program = |addend: u8| {
        format!(
            "define i32 @f(ptr %p, i32 %x) {{\n  %v = load i32, ptr %p\n  %s = add i32 %v, {addend}\n  \
             store i32 %s, ptr %p\n  %r = mul i32 %x, 4\n  ret i32 %r\n}}\n"
        )
    };
    let folder = Folder::with("a.ll", program(1));
    folder.write("b.ll", program(2));
    let compile = "compile --target mips --emit mir";
    folder.lockstep(&format!("{compile} a.ll --stop-after legalize -o old.mir")).exits(0);
    folder.lockstep(&format!("{compile} a.ll -o right.mir")).exits(0);
    folder.lockstep(&format!("{compile} b.ll -o wrong.mir")).exits(0);
    folder.lockstep("check old.mir right.mir").exits(0);
    folder.lockstep("check old.mir wrong.mir").exits(1).says("memory differs");
}

#[test]
fn the_count_of_events_does_not_wrap() {
    let function = |name, stores| {
        format!(
            "define void @{name}(ptr %p) {{\n{}  ret void\n}}\n",
            "  store volatile i8 0, ptr %p\n".repeat(stores)
        )
    };
    let folder = Folder::with("in.ll", function("src", 0) + &function("tgt", 1 << 16));
    folder.lockstep("check in.ll --target mips").exits(3).says("too large");
}

#[test]
fn a_function_that_is_no_longer_exported_is_not_proved() {
    let folder = Folder::with("a.ll", "define void @f() {\n  ret void\n}\n");
    folder.write("b.ll", "define internal void @f() {\n  ret void\n}\n");
    folder.lockstep("check a.ll b.ll").exits(3).says("only in the source");
    folder.lockstep("check b.ll a.ll").exits(3).says("linkage");
}
