//! Inputs just below and just past the limits on size, nesting and lanes.

use crate::support::{Folder, finish, number};

/// Runs `lockstep` in 2 GiB of address space.
fn capped(input: &str, arguments: &str) -> crate::support::Outcome {
    let folder = Folder::with("f.ll", input);
    let line = format!("ulimit -v 2097152 && exec \"$0\" {arguments} --jobs 1 f.ll");
    let program = env!("CARGO_BIN_EXE_lockstep");
    finish(folder.program("bash").args(["-c", &line, program]).spawn().unwrap())
}

fn vectors(operation: &str, ty: &str) -> String {
    format!(
        "define void @f(ptr %p, ptr %q) {{
           %a = load {ty}, ptr %p, align 4
           %b = load {ty}, ptr %q, align 4
           %r = {operation} {ty} %a, %b
           store {ty} %r, ptr %q, align 4
           ret void
         }}"
    )
}

fn nest(depth: usize) -> String {
    let heads = (1..=depth).map(|level| format!("br label %head{level}\nhead{level}:\n"));
    let tails = (1..=depth)
        .rev()
        .map(|level| format!("br i1 %c, label %head{level}, label %tail{level}\ntail{level}:\n"));
    format!("define void @f(i1 %c) {{\n{}ret void\n}}", String::from_iter(heads.chain(tails)))
}

#[test]
fn a_short_function_that_would_take_gigabytes_is_refused() {
    let products = (0..400).map(|at| format!("%v{} = mul i1024 %v{at}, %v0\n", at + 1));
    let products = format!(
        "define void @f(ptr %p) {{\n%v0 = load i1024, ptr %p\n{}store i1024 %v400, ptr %p\nret void\n}}",
        String::from_iter(products)
    );
    let members = "define void @f(ptr %p, ptr %q) {
        %a = load [4096 x i1024], ptr %p store [4096 x i1024] %a, ptr %q ret void }";
    let lanes = [("mul", "<3000 x i1000>"), ("shl", "<4096 x i512>"), ("ashr", "<4096 x i256>")];
    for input in lanes.map(|(op, ty)| vectors(op, ty)).into_iter().chain([products, members.into()])
    {
        for command in ["compile -o f.o", "verify"] {
            let outcome = capped(&input, &format!("{command} --target mips"));
            outcome.exits(3).says("over the limit of 131072");
        }
    }
}

#[test]
fn loops_may_nest_to_the_limit_and_no_deeper() {
    capped(&nest(1024), "compile --target aarch64 -o f.o").exits(0);
    capped(&nest(1025), "compile --target aarch64 -o f.o").exits(3).says("nested 1025 deep");
}

#[test]
fn a_long_vector_is_proved() {
    let report = capped(&vectors("sub", "<2048 x i16>"), "verify --target mips --json");
    assert_eq!(number(&report.exits(0).json(), "/steps/undecided"), 0);
}

#[test]
fn a_switch_of_thousands_of_cases_is_proved() {
    for stride in [1, 1001] {
        let each = |line: &dyn Fn(u32) -> String| String::from_iter((0..3000).map(line));
        let input = format!(
            "define i16 @f(i32 %x) {{\nentry:\nswitch i32 %x, label %end [\n{}]\n{}\
             end:\n%r = phi i16 [ -1, %entry ]{}\nret i16 %r\n}}",
            each(&|case| format!("i32 {}, label %c{case}\n", 5 + case * stride)),
            each(&|case| format!("c{case}:\nbr label %end\n")),
            each(&|case| format!(", [ {}, %c{case} ]", case * 11)),
        );
        capped(&input, "verify --target mipsel").exits(0);
    }
}
