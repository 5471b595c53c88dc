//! Invalid input is refused with its cause and place, and unusual input is not.

use crate::support::{Folder, number};

const GOOD: &str = "define i32 @f(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n";
const COMPILE: &str = "compile in.ll --target aarch64 -o out.o";

#[test]
fn an_error_has_its_place_and_leaves_no_output() {
    let folder = Folder::with("in.ll", GOOD.replace("%x, 1", "%missing, 1"));
    folder.lockstep(COMPILE).exits(2).says("in.ll:2:16").says("%y = add i32 %missing, 1");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);

    folder.write("out.o", "older");
    let error = &folder.lockstep(&format!("{COMPILE} --json")).exits(2).json()["error"];
    assert_eq!(
        (&error["file"], number(error, "/line"), number(error, "/column")),
        (&"in.ll".into(), 2, 16)
    );
    assert_eq!(folder.read("out.o"), b"older");
}

#[test]
fn limits_are_refused_and_not_run_into() {
    let deep = 200_000;
    let texts = [
        format!("@g = global {}i8{} zeroinitializer", "[1 x ".repeat(deep), "]".repeat(deep)),
        format!(
            "@g = global ptr {}null{}",
            "getelementptr (i8, ptr ".repeat(deep),
            ", i32 1)".repeat(deep)
        ),
        format!("@g = global [{0} x [{0} x i64]] zeroinitializer", 1u64 << 40),
        GOOD.replace("i32", "i99999999"),
        "%t = type { %t }\n@g = global %t zeroinitializer".into(),
    ];
    for text in texts {
        let outcome = Folder::with("in.ll", &text).lockstep(COMPILE).exits(2).says("in.ll:");
        assert!(outcome.stderr.len() < 2000, "the message has {} bytes", outcome.stderr.len());
    }
}

#[test]
fn what_cannot_be_compiled_rightly_is_refused_by_name() {
    let copies = ["ptr byval([1073741824 x i8]) %p"; 5].join(", ");
    for (header, body, feature) in [
        ("", format!("call void %p({copies})"), "byval arguments of 1 GiB"),
        ("", "%y = load atomic i256, ptr %p seq_cst, align 32".into(), "more than 16 bytes"),
        (
            "@__lockstep.udiv.256 = global i8 0",
            "%y = udiv i256 %x, %z\nstore i256 %y, ptr %p".into(),
            "reserved name",
        ),
    ] {
        let text = format!(
            "{header}\ndefine void @f(ptr %p, i256 %x, i256 %z) {{\n{body}\nret void\n}}\n"
        );
        Folder::with("in.ll", text)
            .lockstep("compile in.ll --target aarch64 -o out.o")
            .exits(3)
            .says(feature);
    }
}

#[test]
fn unusual_spellings_are_ordinary_input() {
    let texts = [
        format!("; run: f(1) == 2\n{GOOD}").replace('\n', "\r\n"),
        format!("\u{feff}{GOOD}"),
        GOOD.replace("@f", "@\"größe und \\22so\\22\"").replace("%y", "%\"λ y\""),
        GOOD.replace("add i32 %x, 1", "call i32 @llvm.umin.i32(i32 %x, i32 9)"),
        "define i32 @f(i32* %p) {\n  %y = load i32, i32* %p\n  ret i32 %y\n}\n".into(),
    ];
    for text in texts {
        let report = Folder::with("in.ll", text).lockstep("verify in.ll --json").exits(0).json();
        assert_eq!(number(&report, "/functions/compared"), 3);
    }
}

#[test]
fn wrong_usage_is_named() {
    let folder = Folder::with("in.ll", GOOD);
    folder.write("bad.rules", "\nbroken: add(x, => x\n");
    folder.write("x86.ll", format!("target triple = \"x86_64-linux-gnu\"\n{GOOD}"));
    folder.write("big.ll", format!("target datalayout = \"E-p:32:32\"\n{GOOD}"));
    folder.write("odd.ll", format!("target datalayout = \"e-f64:32\"\n{GOOD}"));
    folder.write("outside.ll", format!("declare void @g()\n{GOOD}"));
    folder.write("own.rules", "own: add(x, 0) => x\n");
    let mask = vec!["1"; (1 << 16) + 2].join(", ");
    let shuffle = format!("%1:_(<2 x s8>) = G_SHUFFLE_VECTOR %0, %0, shufflemask({mask})");
    folder.write("mask.mir", format!("---\nname: f\nbody: |\n  bb.0:\n    %0:_(<2 x s8>) = ENTRY\n    {shuffle}\n    RET\n...\n"));
    std::fs::create_dir(folder.path("empty")).unwrap();
    for (arguments, message) in [
        ("verify absent.ll", "absent.ll"),
        ("verify empty", "no .ll or .mir file"),
        ("verify in.ll --target z80", "mipsel"),
        ("verify x86.ll", "x86_64"),
        ("verify big.ll --target aarch64", "endian"),
        ("verify odd.ll --target aarch64", "f64 aligned to 32"),
        ("verify mask.mir --target aarch64", "mask of 65538"),
        ("verify in.ll --function g", "`g`"),
        ("triage outside.ll --function g", "`g`"),
        ("compile in.ll --target mips --rules own.rules -o own.rules", "overwrite"),
        ("verify in.ll --disable-rule no-such-rule", "no-such-rule"),
        ("verify in.ll --run-pass no-such-pass", "legalize"),
        ("verify in.ll --rules bad.rules", "bad.rules:2:"),
        ("verify in.ll --jobs 0", "--jobs"),
        ("compile in.ll -o out.o", "--target"),
        ("compile in.ll --target mips", "-o OUT"),
        ("compile in.ll --target mips -o in.ll", "overwrite"),
        ("compile in.ll --target mips -o absent/out.o", "absent/out.o"),
        ("compile in.ll --target mips --stop-after legalize --emit asm", "mir"),
        ("run in.ll f", "takes 1 argument"),
        ("run in.ll f 0x100000000", "i32"),
        ("fuzz --shard 5/4", "at most"),
        ("fuzz --programs 1 --out in.ll", "cannot write"),
    ] {
        folder.lockstep(arguments).exits(2).says(message);
        let report = folder.lockstep(&format!("{arguments} --json")).exits(2).json();
        assert!(report["error"]["message"].is_string(), "{arguments}");
    }
}

#[test]
fn names_cannot_act_on_the_terminal() {
    let folder = Folder::with("in.ll", "define void @\"\\1B[2J\"(x86_fp80 %x) {\n  ret void\n}\n");
    let outcome = folder.lockstep("verify in.ll").exits(3).says("[2J");
    assert!(!outcome.stdout.contains('\x1b'));
}
