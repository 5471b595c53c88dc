//! Bad input gets the right message at the right place.
//!
//! The files of corpus/invalid hold cases between lines of `=====`. In each, a comment with
//! `^ error:` points at the line above it, or one with `< error:` at that line's first column.

use crate::support::{files, reprint};
use lockstep_ir::{decode, llvm};

#[test]
fn corpus_errors_are_as_marked() {
    let mut failures = Vec::new();
    for (path, text) in files("invalid") {
        for case in text.split("=====") {
            let mut lines = case.lines().enumerate();
            let marked = lines.find_map(|(line, text)| Some((line, text.split_once(" error: ")?)));
            let (line, (pointer, message)) = marked.expect("a case marks its error");
            let expected = ((line, pointer.find('^').unwrap_or(0) + 1), message.to_owned());
            match reprint(&path, case) {
                Err(error) if (error.position(case), error.message.clone()) == expected => {}
                Err(error) => {
                    failures.push(format!("{}\nnot {expected:?}", error.render("", case)))
                }
                Ok(_) => failures.push(format!("accepted:{case}")),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn deep_nesting_is_refused_without_overflowing_the_stack() {
    const DEPTH: usize = 20_000;
    let nest =
        |open: &str, core: &str, close: &str| open.repeat(DEPTH) + core + &close.repeat(DEPTH);
    let link = |index| format!("%t{index} = type {{ %t{} }}\n", index + 1);
    let end = format!("%t{DEPTH} = type i8\n");
    for text in [
        format!("@g = external global {}", nest("[1 x ", "i8", "]")),
        format!("@g = external global {}", nest("{", "i8", "}*")),
        format!("@g = external global {}", nest("void (", "i8", ")*")),
        format!("@g = global i8 {}", nest("add (i8 1, i8 ", "1", ")")),
        (0..DEPTH).map(link).collect::<String>() + &end,
        (0..DEPTH).rev().map(link).collect::<String>() + &end,
    ] {
        let error = llvm::parse(&text).unwrap_err();
        assert_eq!(error.message, "nesting is over the limit of 128 levels");
    }
    assert_eq!(llvm::parse(&format!("!0 = {}", nest("!{", "", "}"))), Ok(llvm::Module::default()));
}

#[test]
fn files_that_are_not_text_get_advice() {
    let message = |bytes: &[u8]| decode(bytes.to_vec()).unwrap_err().message;
    assert!(message(b"BC\xC0\xDE\x35").contains("llvm-dis"));
    assert!(message(b"\xDE\xC0\x17\x0B\0").contains("llvm-dis"));
    assert!(message(b"\xFF\xFE;\0").contains("UTF-16"));
    assert!(message(b"d\0e\0f\0").contains("UTF-16"));
    assert_eq!(decode(b"; \xE9\n".to_vec()).unwrap_err().span, 2..3);
    assert_eq!(decode(b"\xEF\xBB\xBF; a".to_vec()).unwrap(), "; a");
}

#[test]
fn a_rendered_error_is_short_and_has_no_control_characters() {
    let fields = "i8, ".repeat(100_000);
    for (text, place) in [
        (format!("\n@g = global {{ {fields}i8 }} 5 ; {fields}"), "a.ll:2:400020"),
        (format!("@g = global ptr @{}", "é".repeat(100_000)), "a.ll:1:17"),
        ("@g = global ptr @\"\x1B[2J\u{9B}\u{202E}\r\" ; \x07".to_owned(), "a.ll:1:17"),
        ("@g = global i8 0\r@h = global i8 x\r".to_owned(), "a.ll:2:16"),
        ("@g = global i8\r\n".to_owned(), "a.ll:1:15"),
    ] {
        let rendered = llvm::parse(&text).unwrap_err().render("a.ll", &text);
        assert!(rendered.len() < 1500 && rendered.contains(place), "{rendered}");
        assert!(!rendered.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202E}'));
    }
}
