//! LLVM's calling conventions other than C's, in llc's code for AArch64.

use crate::support::{Folder, number};

/// It calls a function of its own convention and one of C's, and has arguments on the stack.
fn module(convention: &str, arguments: usize) -> String {
    let params = Vec::from_iter((0..arguments).map(|it| format!("i64 %a{it}"))).join(", ");
    format!(
        "target triple = \"aarch64-linux-gnu\"
         declare void @plain()
         declare {convention} i64 @same({params})
         define {convention} i64 @f({params}, double %d) {{
           call void @plain()
           %r = call {convention} i64 @same({params})
           %i = bitcast double %d to i64
           %s = add i64 %r, %a{}
           %t = xor i64 %s, %i
           ret i64 %t
         }}",
        arguments - 1
    )
}

#[test]
fn each_convention_is_run_and_is_refused_by_our_backend() {
    let all = "tailcc preserve_mostcc preserve_allcc preserve_nonecc aarch64_vector_pcs swiftcc \
        swifttailcc win64cc";
    for convention in all.split(' ') {
        // llc 22 overflows an offset when it saves more than 512 bytes.
        let count = if convention == "preserve_allcc" { 2 } else { 10 };
        let folder = Folder::with("in.ll", module(convention, count));
        let report =
            folder.lockstep("verify in.ll --llc llc-22 --only runs --json").exits(0).json();
        assert_eq!(number(&report, "/functions/compared"), 1, "{convention}");
        folder.lockstep("compile in.ll -o out.o").exits(3).says(convention);
    }
}

#[test]
fn a_register_that_only_the_convention_preserves_is_checked() {
    for (convention, edit, register) in [
        ("preserve_mostcc", "/ldp\tx10, x9/d", "x9"),
        ("preserve_allcc", "/ldp\tq17, q16/d", "q16"),
        ("aarch64_vector_pcs", "s/ldp\tq11, q10(.*)/& ; mov v10.d[1], xzr/;s| *//.* ;| ;|", "q10"),
    ] {
        let folder = Folder::with("in.ll", module(convention, 2));
        folder.edited_llc("aarch64", edit);
        folder.lockstep("verify in.ll --llc ./llc").exits(1).says(&format!("{register} on return"));
    }
}

#[test]
fn what_the_prover_does_not_hold_code_to_is_never_proved() {
    let tail = "define i32 @f(i32 %x) {\n%r = musttail call i32 @g(i32 %x)\nret i32 %r\n}
        declare i32 @g(i32)";
    for (text, option, reason) in [
        (module("preserve_mostcc", 2), "", "preserve_mostcc"),
        (module("fastcc", 10), "-tailcallopt", "fastcc"),
        (module("tailcc", 2), "", "tailcc"),
        (tail.into(), "", "musttail"),
    ] {
        let command = format!("verify in.ll --target aarch64 --llc 'llc-22 {option}'");
        Folder::with("in.ll", text).lockstep(&command).exits(3).says(reason).says("1 only tested");
    }
    Folder::with("in.ll", tail)
        .lockstep("compile in.ll --target mips -o out.o")
        .exits(3)
        .says("musttail");
}

#[test]
fn our_backend_refuses_a_clobber_of_a_saved_register() {
    for (target, register) in [("aarch64", "x19"), ("aarch64", "d8"), ("mips", "$16")] {
        let text =
            format!("define void @f() {{\ncall void asm \"\", \"~{{{register}}}\"()\nret void\n}}");
        let command = format!("compile in.ll --target {target} -o out.o");
        Folder::with("in.ll", text).lockstep(&command).exits(3).says("clobbers a saved register");
    }
}
