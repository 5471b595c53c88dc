//! Valid text is read as it is meant, prints as llvm-as accepts, and reads back the same.
//!
//! `LOCKSTEP_BLESS=1` rewrites the `.printed` files of corpus/text.

use crate::support::{assemble, corpus, files, is_mir, reprint, round_trip, tool};
use lockstep_ir::llvm;
use std::path::Path;

#[test]
fn corpus_prints_as_expected() {
    for (path, text) in files("text") {
        let printed = round_trip(&path, &text);
        let golden = path.with_extension("printed");
        if printed != text && std::env::var_os("LOCKSTEP_BLESS").is_some() {
            std::fs::write(&golden, &printed).unwrap();
        }
        let expected = std::fs::read_to_string(&golden).unwrap_or(text.clone());
        assert_eq!(printed, expected, "{}", path.display());
        let from_windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        assert_eq!(reprint(&path, &from_windows), Ok(printed.clone()));
        assert_eq!(reprint(&path, &text.replace('\n', "\r")), Ok(printed.clone()));
        if !is_mir(&path) {
            assemble(&printed).unwrap();
        }
    }
}

/// The bodies of a large file are read side by side, or handed over one by one.
#[test]
fn the_size_of_a_file_changes_nothing() {
    let misleading = "define void @f() { %x = alloca {\ni32\n}\nret void }\n".to_owned();
    let files = files("text").into_iter().chain(files("invalid")).filter(|(path, _)| !is_mir(path));
    for text in files.map(|(_, text)| text).chain([misleading]) {
        for case in text.split("; =====") {
            let large = format!("{case}\n;{}", " ".repeat(1 << 16));
            let whole = llvm::parse(case);
            assert_eq!(llvm::parse(&large), whole, "{case}");
            let each = llvm::parse_each(&large, |module, id| module.functions[id].clone());
            let defined = whole.map(|module| {
                Vec::from_iter(module.definitions().map(|id| module.functions[id].clone()))
            });
            assert_eq!(each.map(|(_, functions)| functions), defined, "{case}");
        }
    }
}

#[test]
fn a_comment_in_debug_information_hides_nothing() {
    let module = |[first, second]: [&str; 2]| {
        llvm::parse(&format!(
            "!0 = !DIExpression({first}\n)\n@v = global i32 7 {second}\n\
             define void @f(ptr %p) {{\n  #dbg_value(ptr %p, {first}\n!0, !0, !0)\n\
             store i32 1, ptr %p {second}\n  ret void\n}}\n"
        ))
        .unwrap()
    };
    for comments in [["; (", "; )"], ["/* ( */", "/* ) */"], ["; \"", "; \")"], ["; )", ""]] {
        assert_eq!(module(comments), module(["", ""]), "{comments:?}");
    }
}

#[test]
fn a_parenthesis_that_is_left_open_in_debug_information_hides_nothing() {
    let function = |first: &str, code: &str, second: &str| {
        llvm::parse(&format!(
            "define void @f(ptr %p) {{\n  #dbg_value(ptr %p, !0, {first}, !0)\n  {code}\n\
             #dbg_value(ptr %p, !0, {second}, !0)\n  ret void\n}}\n"
        ))
    };
    for code in ["store i32 1, ptr %p", "%x = load volatile i8, ptr %p", "call void %p()"] {
        function("!DIExpression(\n)", code, "!DIExpression()").unwrap();
        assert!(function("!DIExpression(", code, "!DIExpression())").is_err(), "{code}");
    }
}

#[test]
fn the_address_of_a_block_may_follow_its_function() {
    let text = "define void @f(ptr %to) {\n  indirectbr ptr %to, [label %end]\nend:\n  ret void\n}\n\
                define ptr @g() {\n  ret ptr blockaddress(@f, %end)\n}\n";
    assemble(text).unwrap();
    let in_bytes = text.replace("end", "\"\\FF\"");
    llvm::parse(&in_bytes).unwrap();
    assert!(llvm::parse(&in_bytes.replace("@f, %\"\\FF", "@f, %\"\\FE")).is_err());
    let large = format!("{text};{}", " ".repeat(1 << 16));
    let (_, read) = llvm::parse_each(&large, |module, id| module.functions[id].clone()).unwrap();
    assert_eq!(read, Vec::from_iter(llvm::parse(text).unwrap().functions.values().cloned()));
}

#[test]
fn data_means_to_llvm_what_it_meant_before_printing() {
    let text = std::fs::read_to_string(corpus("text/oddities.ll")).unwrap();
    let is_data =
        |line: &&str| ["@floats", "@lanes", "@numbers"].iter().any(|name| line.starts_with(name));
    let data = text.lines().filter(is_data).collect::<Vec<_>>().join("\n");
    let printed = llvm::parse(&data).unwrap().to_string();
    assert_eq!(tool("opt-22 -S", &printed).unwrap(), tool("opt-22 -S", &data).unwrap());
}

#[test]
fn an_unsupported_function_names_its_feature() {
    let text = std::fs::read_to_string(corpus("text/unsupported.ll")).unwrap();
    assemble(&text).unwrap();
    let module = llvm::parse(&text).unwrap();
    let bodies = module.functions.values().filter_map(|function| function.body.as_ref());
    let found: Vec<_> =
        bodies.filter_map(|body| Some(format!("; {}", body.as_ref().err()?))).collect();
    let marked: Vec<_> = text.lines().filter(|line| line.starts_with("; unsupported")).collect();
    assert_eq!(found, marked);
}

#[test]
fn promises_that_we_drop_are_named() {
    let module = llvm::parse(
        "define void @f(ptr readonly %p) nounwind #0 {
           %x = load i8, ptr %p, !tbaa !0, !prof !0
           call void @llvm.lifetime.end.p0(i64 1, ptr %p)
           %y = call range(i8 0, 2) i8 @g()
           ret void
         }
         declare range(i8 1, 3) i8 @g() noreturn
         attributes #0 = { cold willreturn }
         !0 = !{}",
    );
    let names = module.unwrap().functions.values().next().unwrap().unmodelled.join(" ");
    assert_eq!(names, "readonly nounwind willreturn !tbaa noreturn range llvm.lifetime");
}

#[test]
fn all_that_clang_writes_for_portable_c_is_supported() {
    let source = std::fs::read_to_string(corpus("text/portable.c")).unwrap();
    for target in ["aarch64", "mips"] {
        for options in ["-O0 -g", "-O2", "-O3 -g -ffast-math", "-Os -fPIC -fno-discard-value-names"]
        {
            let clang = format!("clang-22 --target={target}-linux-gnu {options} -S -emit-llvm");
            let command = format!("{clang} -x c - -o -");
            let text = tool(&command, &source).unwrap();
            let printed = round_trip(Path::new("portable.ll"), &text);
            let definitions = |text: &str| text.matches("\ndefine ").count();
            assert_eq!(definitions(&printed), definitions(&text), "{clang}");
            assemble(&printed).unwrap();
        }
    }
}

#[test]
fn what_llvm_stress_writes_is_supported() {
    for seed in 0..20 {
        let text = tool(&format!("llvm-stress-22 -size 200 -seed {seed}"), "").unwrap();
        let printed = round_trip(Path::new("stress.ll"), &text);
        assert!(printed.contains("define "), "seed {seed}");
        assemble(&printed).unwrap();
    }
}
