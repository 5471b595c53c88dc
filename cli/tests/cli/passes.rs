//! File tests of the passes, in `corpus/passes`, and what the pipeline promises of carry chains and
//! of cycles. `CONTRIBUTING.md` gives the directives.

use crate::support::{Folder, LEVELS, checkout};
use lockstep_driver::files::expand_folders;
use std::fmt::Write;

/// Why the output of one `; compile:` line does not meet the checks after it.
fn unmet(output: &str, checks: &[&str]) -> Option<String> {
    let mut rest = output;
    checks.iter().find_map(|check| {
        let (directive, text) = check.split_once(": ").expect("a check has a colon and a text");
        let met = match directive.split_once(' ') {
            Some(("check-count", count)) => {
                output.matches(text).count() == count.parse::<usize>().unwrap()
            }
            _ if directive == "check-not" => !output.contains(text),
            _ if directive == "check" => {
                rest.split_once(text).map(|(_, after)| rest = after).is_some()
            }
            _ => panic!("there is no directive `{directive}`"),
        };
        (!met).then(|| format!("`{check}` fails on:\n{output}"))
    })
}

#[test]
fn each_file_meets_its_checks() {
    let mut failures = Vec::new();
    for path in expand_folders(&[checkout("corpus/passes").into()]).unwrap() {
        let text = std::fs::read_to_string(&path).unwrap();
        let folder = Folder::with("test.ll", &text);
        let tests: Vec<&str> = text.split("; compile: ").skip(1).collect();
        assert!(!tests.is_empty(), "{} tests nothing", path.display());
        for test in tests {
            let arguments = test.lines().next().unwrap();
            let checks: Vec<&str> = test
                .lines()
                .filter_map(|line| line.strip_prefix("; "))
                .filter(|line| line.starts_with("check"))
                .collect();
            assert!(!checks.is_empty(), "{}: `{arguments}` has no check", path.display());
            let emit = if arguments.contains("--emit") { "" } else { "--emit mir" };
            let outcome = folder
                .lockstep(&format!("compile test.ll -o - --check-fixed-point {emit} {arguments}"))
                .exits(0);
            // MIR files start with the IR, which the checks are not about.
            let code =
                outcome.stdout.split_once("\n...\n").map_or(&*outcome.stdout, |(_, code)| code);
            let failure = unmet(&format!("{}{code}", outcome.stderr), &checks);
            failures.extend(failure.map(|why| format!("{}: {arguments}: {why}", path.display())));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_files_verify() {
    for level in LEVELS {
        Folder::new().lockstep(&format!("verify {level} '{}'", checkout("corpus/passes"))).exits(0);
    }
}

/// One limb, from `%a#`, `%b#` and the 64-bit carry `%in#`, to `%sum#` and the carry `%out#`. `OP`
/// is `add` or `sub`.
const SPELLINGS: [(&str, &str); 5] = [
    ("intrinsics joined by or", INTRINSICS),
    ("intrinsics joined by xor", INTRINSICS),
    ("intrinsics joined by add", INTRINSICS),
    (
        "a wider type",
        "%x# = zext i64 %a# to i128
         %y# = zext i64 %b# to i128
         %z# = zext i64 %in# to i128
         %t# = OP i128 %x#, %y#
         %u# = OP i128 %t#, %z#
         %sum# = trunc i128 %u# to i64
         %h# = lshr i128 %u#, 64
         %w# = trunc i128 %h# to i64
         %out# = and i64 %w#, 1",
    ),
    (
        "compares joined by or",
        "%t# = OP i64 %a#, %b#
         %p# = icmp ult i64 FIRST
         %sum# = OP i64 %t#, %in#
         %q# = icmp ult i64 SECOND
         %x# = zext i1 %p# to i64
         %y# = zext i1 %q# to i64
         %out# = JOIN i64 %x#, %y#",
    ),
];

const INTRINSICS: &str = "%f# = call {i64, i1} @llvm.uOP.with.overflow.i64(i64 %a#, i64 %b#)
    %t# = extractvalue {i64, i1} %f#, 0
    %p# = extractvalue {i64, i1} %f#, 1
    %g# = call {i64, i1} @llvm.uOP.with.overflow.i64(i64 %t#, i64 %in#)
    %sum# = extractvalue {i64, i1} %g#, 0
    %q# = extractvalue {i64, i1} %g#, 1
    %x# = zext i1 %p# to i64
    %y# = zext i1 %q# to i64
    %out# = JOIN i64 %x#, %y#";

fn limbs(op: &str, (name, limb): (&str, &str), count: usize) -> String {
    let (first, second) =
        if op == "add" { ("%t#, %a#", "%sum#, %t#") } else { ("%a#, %b#", "%t#, %in#") };
    let join = name.rsplit(' ').next().unwrap();
    let limb = limb
        .replace("OP", op)
        .replace("JOIN", join)
        .replace("FIRST", first)
        .replace("SECOND", second);
    let mut text = "define void @f(ptr %a, ptr %b, ptr %r) {\n".to_owned();
    for index in 0..count {
        let carry = if index == 0 { "0".to_owned() } else { format!("%out{}", index - 1) };
        let body = format!(
            "%pa# = getelementptr i64, ptr %a, i64 #\n%pb# = getelementptr i64, ptr %b, i64 #\n%pr# = getelementptr i64, ptr %r, i64 #
             %a# = load i64, ptr %pa#\n%b# = load i64, ptr %pb#\n{limb}\nstore i64 %sum#, ptr %pr#"
        );
        writeln!(text, "{}", body.replace("%in#", &carry).replace('#', &index.to_string()))
            .unwrap();
    }
    text + "ret void\n}\n"
}

fn one_integer(op: &str, count: usize) -> String {
    let ty = format!("i{}", 64 * count);
    format!(
        "define void @f(ptr %a, ptr %b, ptr %r) {{\n%x = load {ty}, ptr %a\n%y = load {ty}, ptr %b\n%z = {op} {ty} %x, %y\nstore {ty} %z, ptr %r\nret void\n}}\n"
    )
}

#[test]
fn every_spelling_of_a_sum_of_limbs_is_one_flag_chain() {
    for (op, [first, middle, last]) in
        [("add", ["adds", "adcs", "adc"]), ("sub", ["subs", "sbcs", "sbc"])]
    {
        for count in [2, 3, 4, 9, 16] {
            let others = SPELLINGS.into_iter().chain([("compares joined by add", SPELLINGS[4].1)]);
            let spelt = others.map(|spelling| (spelling.0, limbs(op, spelling, count)));
            for (name, text) in spelt.chain([("one integer", one_integer(op, count))]) {
                let folder = Folder::with("sum.ll", text);
                let assembly = folder
                    .lockstep("compile sum.ll --target aarch64 --check-fixed-point --emit asm -o -")
                    .exits(0)
                    .stdout;
                let mnemonics =
                    assembly.lines().filter_map(|line| line.strip_prefix('\t')?.split(' ').next());
                let arithmetic = |word: &&str| {
                    !["ld", "st", ".", "ret", "mov"].iter().any(|start| word.starts_with(start))
                };
                let body = mnemonics.filter(arithmetic).collect::<Vec<_>>();
                let frame = assembly.matches("sp, sp").count();
                let chain = [vec![first], vec![middle; count - 2], vec![last]].concat();
                assert_eq!(
                    body[frame / 2..body.len() - frame / 2],
                    chain,
                    "{count} limbs, {name}:\n{assembly}"
                );
                if count == 4 {
                    folder.lockstep("verify sum.ll").exits(0);
                }
            }
        }
    }
}

fn cycle(rules: &str, body: &str) -> Vec<String> {
    let folder = Folder::with("cycle.rules", rules);
    folder.write("f.ll", format!("define i32 @f(i32 %x, i32 %y) {{\n{body}\nret i32 %r\n}}\n"));
    let outcome =
        folder.lockstep("compile f.ll --target aarch64 --rules cycle.rules -o f.o").exits(1);
    let names =
        outcome.stderr.split_once("cycle of these rules: ").expect("the cycle is reported").1;
    names.lines().next().unwrap().split(", ").map(str::to_owned).collect()
}

#[test]
fn two_rules_that_undo_each_other_are_named() {
    let rules = "sink: shl(and(x, C), N) => and(shl(x, N), C << N)\nhoist: and(shl(x, N), C) => shl(and(x, C >> N), N)\n";
    assert_eq!(cycle(rules, "%m = and i32 %x, 90\n%r = shl i32 %m, 3"), ["hoist", "sink"]);
}

#[test]
fn a_combine_that_undoes_a_lowering_is_named() {
    let rules = "remainder: sub(x, mul(udiv(x, y), y)) => urem(x, y)\n";
    assert_eq!(cycle(rules, "%r = urem i32 %x, %y"), ["lower-urem", "remainder"]);
}
