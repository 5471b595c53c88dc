//! Faults that are planted in llc by a script around it: who finds them, and who is blamed.

use crate::support::{Folder, number};

/// Edits the dumps with `dumps.sed`, and the code with `code.sed`.
const WRAPPER: &str = r#"
case " $* " in
*" -filetype=obj "*)
    for word; do shift; set -- "$@" "${word/-filetype=obj/-filetype=asm}"; done
    llc-22 "$@" | sed -E -f code.sed >"$$.s" && clang-22 --target=aarch64-linux-gnu -c "$$.s" -o "$$.o" && cat "$$.o" ;;
*)
    llc-22 "$@" 2>"$$.log"
    sed -E -f dumps.sed "$$.log" >&2 ;;
esac
"#;
const GLOBAL: &str = "--llc 'bash llc.sh -global-isel' --target aarch64";

const CALLER: &str = "\
declare i32 @g(i32, i32, i32, i32, i32, i32, i32, i32, i32)
define i32 @f(i32 %x, i32 %y) {
  switch i32 %x, label %call [ i32 1, label %out
                               i32 9, label %out ]
call:
  %sum = add i32 %x, %y
  %got = call i32 @g(i32 %x, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 %sum)
  br label %out
out:
  %r = phi i32 [ %got, %call ], [ %y, %0 ], [ %y, %0 ]
  ret i32 %r
}
";

fn planted(dumps: &str, code: &str) -> Folder {
    let folder = Folder::with("llc.sh", WRAPPER);
    folder.write("dumps.sed", dumps);
    folder.write("code.sed", code);
    folder.write("f.ll", CALLER);
    folder
}

#[test]
fn the_translator_is_proved_or_refuted_by_its_own_step() {
    let arguments = format!("verify f.ll {GLOBAL} --json");
    planted("", "").lockstep(&arguments).exits(0);
    let edits = [
        "s/= G_ADD/= G_SUB/",
        "s/= G_ADD/= nsw G_ADD/",
        "s/G_CONSTANT i32 9/G_CONSTANT i32 8/",
        r"s/\$w7/$w9/g",
    ];
    for edit in edits {
        let report = planted(edit, "").lockstep(&arguments).exits(1).json();
        assert_eq!(report["findings"][0]["pass"], "irtranslator", "{edit}: {report}");
    }
}

#[test]
fn a_translation_that_adds_poison_or_breaks_a_call_is_not_proved() {
    let call = "(i32 %x) {\ncall void @g(i32 %x)\nret void";
    let cases = [
        ("i32", "(i32 %x) {\n%y = freeze i32 %x\nret i32 %y", "s/G_FREEZE/COPY/"),
        ("i32", "() {\n%x = call i32 @g()\n%y = freeze i32 %x\nret i32 %y", "s/G_FREEZE/COPY/"),
        (
            "i32",
            "(ptr %p) {\n%x = load i32, ptr %p\n%y = freeze i32 %x\nret i32 %y",
            r"s/G_FREEZE/COPY/; s/ from %ir\.p//",
        ),
        (
            "i1",
            "(i1 %a, i1 %b) {\n%y = select i1 %a, i1 %b, i1 false\nret i1 %y",
            r"s/G_SELECT (%[0-9]+:_)\(s1\), (%[0-9]+:_), .*/G_AND \1, \2/",
        ),
        (
            "i32",
            "() {\nret i32 undef",
            r"s/(%[0-9]+):_\(s32\) = G_IMPLICIT_DEF/%9:_(s32) = G_CONSTANT i32 -1\n  \1:_(s32) = nuw G_ADD %9:_, %9:_/",
        ),
        (
            "void",
            "() {\n%s = alloca i32\ncall void @g(ptr %s)\nret void",
            r"/ADJCALLSTACK|RET_Really/d; s/BL @g,/TCRETURNdi @g, 0,/; s/implicit-def \$lr, //",
        ),
        ("void", call, "s/ADJCALLSTACKUP 0, 0/ADJCALLSTACKUP 32, 16/"),
        ("void", call, r"/BL @g/s/implicit-def \$lr, //"),
    ];
    for (result, rest, edit) in cases {
        let is_proved = |edit: &str| {
            // An instruction with no row keeps the object's proof from standing in for this one.
            let folder = planted(edit, r"s/^f:.*/&\nyield/");
            folder.write("f.ll", format!("declare void @g()\ndefine {result} @f{rest}\n}}\n"));
            let outcome = folder.lockstep(&format!("verify f.ll {GLOBAL}"));
            assert!(outcome.stderr.is_empty(), "{}", outcome.stderr);
            !outcome.stdout.contains("irtranslator")
        };
        assert!(!is_proved(edit), "{rest}: {edit}");
        assert!(rest.contains("load") || is_proved(""), "{rest}");
    }
}

#[test]
fn a_fault_that_no_step_shows_gets_a_range_of_passes() {
    let folder = planted("", r"s/\badd(\s+w)/sub\1/");
    let report = folder.lockstep(&format!("triage f.ll {GLOBAL} --out out --json")).exits(1).json();
    let finding = &report["findings"][0];
    let range = finding["blame"]["range"].as_array().unwrap();
    assert!(finding["pass"].is_null(), "{finding}");
    assert!(range.contains(&"instruction-select".into()) && range.last().unwrap() == "asm-printer");
    assert!(!range.contains(&"irtranslator".into()), "{finding}");
}

#[test]
fn a_campaign_finds_a_fault_that_shows_at_one_value() {
    let check = r"mov w9, #0x5678; movk w9, #0x1234, lsl 16; cmp w0, w9; b.ne 1f; brk 1; 1:";
    let folder = planted("", &format!(r"s/^[a-z].*:\s+\/\/ @.*/&\n{check}/"));
    let arguments = "fuzz --llc 'bash llc.sh' --target aarch64 --programs 6 --no-triage --json";
    folder.lockstep(&format!("{arguments} --only runs")).exits(0);
    let report = folder.lockstep(arguments).exits(1).json();
    assert!(number(&report, "/code/refuted") > 0, "{report}");
}
