//! Code that throws: it runs with the system's runtime, and its edges and tables are proved.

use crate::support::{Folder, LEVELS, TARGETS, checkout, for_each_target, number};

for_each_target!(a_program_throws_and_catches_as_clangs_build_does, |target| {
    let (folder, source) = (Folder::new(), checkout("corpus/programs/throws.cpp"));
    let run = || folder.link_and_run(target, "throws.o -lstdc++ -shared-libgcc");
    for optimization in ["-O0", "-O2"] {
        folder.clang(target, &format!("{optimization} -S -emit-llvm '{source}' -o throws.ll"));
        folder.clang(target, "-O0 -c throws.ll -o throws.o");
        let expected = run();
        assert!(expected.ends_with(b"2 missing\n") && expected.len() > 1000);
        folder.lockstep("compile throws.ll -O2 --check -o throws.o").exits(0);
        assert_eq!(run(), expected);
        folder.lockstep("compile throws.ll --stop-after legalize -O0 -o throws.mir").exits(0);
        folder.lockstep("compile throws.mir -O0 --check --emit asm -o throws.s").exits(0);
        folder.clang(target, "-c throws.s -o throws.o");
        assert_eq!(run(), expected);
    }
    let report = folder.lockstep("verify throws.ll --json").exits(0).json();
    // Two functions have a dynamic alloca.
    assert_eq!(number(&report, "/code/proved") + 2, number(&report, "/functions/total"));
});

#[test]
fn both_the_proof_and_the_runs_follow_an_exception() {
    let file = checkout("corpus/bytes/exceptions.ll");
    for options in ["--only proofs", "--only runs", "--only runs --llc llc-22"] {
        for level in LEVELS {
            Folder::new().lockstep(&format!("verify {file} {level} {options}")).exits(0);
        }
    }
}

/// The object is of one module, and the proof and the runs are of another.
#[test]
fn an_object_that_catches_another_type_does_not_pass() {
    let text = std::fs::read_to_string(checkout("corpus/bytes/exceptions.ll")).unwrap();
    let folder = Folder::with("in.ll", &text);
    for edit in ["s/catch ptr @minor/catch ptr @other/", "s/catch ptr null/cleanup/"] {
        folder.script(
            "llc",
            &format!("[[ $* == *-version* ]] && exec llc-22 \"$@\"\nsed '{edit}' | llc-22 \"$@\""),
        );
        for target in TARGETS {
            folder
                .lockstep(&format!("verify in.ll --target {target} --llc ./llc --only runs"))
                .exits(1);
        }
    }
}

#[test]
fn an_object_must_let_an_exception_pass_as_its_ir_does() {
    let function = |attributes: &str, body: &str| {
        format!(
            "declare void @g()\ndeclare i32 @__gxx_personality_v0(...)\ndefine i32 @f() {attributes} {{\n{body}\nret i32 0\n}}\n"
        )
    };
    let folder = Folder::with("in.ll", function("", "call void @g()"));
    folder.write("stops.ll", function("nounwind", "call void @g()"));
    let catches = "invoke void @g() to label %done unwind label %pad\npad:\n%e = landingpad { ptr, i32 } catch ptr null\nret i32 1\ndone:";
    folder.write("catches.ll", function("personality ptr @__gxx_personality_v0", catches));
    for target in TARGETS {
        for (name, codes) in [("in", 0..=0), ("stops", 1..=3), ("catches", 1..=3)] {
            folder.tool(&format!(
                "llc-22 -mtriple={target}-linux-gnu -filetype=obj {name}.ll -o out.o"
            ));
            let outcome = folder.lockstep("check in.ll out.o");
            assert!(
                codes.contains(&outcome.code) && outcome.code != 2,
                "{name}: {}",
                outcome.stdout
            );
        }
    }
}

#[test]
fn the_selector_of_a_resume_is_not_overlooked() {
    let function = |(name, selector): (&str, u8)| {
        format!(
            "define void @{name}() personality ptr @p {{\nresume {{ ptr, i32 }} {{ ptr @p, i32 {selector} }}\n}}\n"
        )
    };
    let text = [("src", 1), ("tgt", 2)].map(function).concat() + "declare i32 @p(...)\n";
    Folder::with("pair.ll", text).lockstep("check pair.ll").exits(3);
}

#[cfg(feature = "planted-faults")]
#[test]
fn a_campaign_finds_faults_in_unwinding_and_in_vectors() {
    for fault in [
        "selector-swapped",
        "pad-one-word-late",
        "last-clause-lost",
        "unwind-slot-wrong",
        "mask-zero-extended",
    ] {
        let folder = Folder::new();
        let mut command = folder.command(
            "fuzz --target aarch64 --seed 1 --programs 4000 --fail-fast --no-triage --jobs 1",
        );
        println!("{fault}");
        crate::support::finish(command.env("LOCKSTEP_FAULT", fault).spawn().unwrap()).exits(1);
    }
}

for_each_target!(the_return_address_is_in_the_caller, |target| {
    let source = "#include <stdio.h>
        __attribute__((noinline)) void *leaf(void) { return __builtin_return_address(0); }
        __attribute__((noinline)) void *inner(void) { puts(\"\"); return __builtin_return_address(0); }
        int main(void) {
            char *first = leaf(), *second = inner();
            printf(\"%d\", (char *)main < first && first < second && second < (char *)main + 200);
        }";
    let folder = Folder::with("in.c", source);
    folder.clang(target, "-O0 -S -emit-llvm in.c");
    for level in LEVELS {
        folder.lockstep(&format!("compile in.ll {level} --check -o in.o")).exits(0);
        assert_eq!(folder.link_and_run(target, "in.o"), b"\n1");
        folder.lockstep(&format!("verify in.ll {level} --only proofs")).exits(0);
    }
});

#[test]
fn mir_that_uses_a_value_on_the_wrong_edge_of_a_call_is_invalid() {
    let module = "declare i32 @__gxx_personality_v0(...)\ndeclare i32 @g(i32)
        define i32 @f(i32 %x) personality ptr @__gxx_personality_v0 {
        %r = invoke i32 @g(i32 %x) to label %a unwind label %b
        a:\n%s = add i32 %r, %x\nret i32 %s
        b:\n%l = landingpad { ptr, i32 } cleanup\nret i32 %x\n}";
    let folder = Folder::with("f.ll", module);
    folder.lockstep("compile f.ll --target aarch64 --stop-after canonicalize -o f.mir").exits(0);
    let text = String::from_utf8(folder.read("f.mir")).unwrap();
    let (of_result, of_selector) = ("%9:_(s32) = G_ADD %1, %0", "%9:_(s32) = G_ADD %4, %0");
    let load = "%8:_(p0) = G_INTTOPTR %0(s32)\n    %9:_(s32) = G_LOAD %8(p0) :: (load (s32))";
    let (returned, unwound) = ("RET %5", "RET %0");
    for (made, user, is_valid) in [
        (of_result, returned, true),
        (of_result, unwound, false),
        (of_selector, returned, false),
        (of_selector, unwound, true),
        (load, returned, true),
        (load, unwound, false),
    ] {
        let edited = text.replace("G_BRJT", &format!("{made}\n    G_BRJT"));
        folder.write("edited.mir", edited.replace(user, "RET %9"));
        let outcome = folder.lockstep("compile edited.mir -o f.o");
        if is_valid {
            outcome.exits(0);
        } else {
            outcome.exits(1).says("invalid-mir").says("is used on its other edge");
        }
    }
}
