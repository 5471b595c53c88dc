//! AArch64's intrinsics. What the reader makes of each must agree with the instruction that llc picks
//! for it, as Unicorn runs that.

use crate::support::{Folder, checkout, number};
use std::collections::BTreeSet;
use std::fmt::Write;

const FEATURES: &str = "+v8.5a,+fullfp16,+fp16fml,+dotprod,+aes,+sha2,+sha3";

/// The type that LLVM's suffix `v4i32`, `f16` or `p0` stands for.
fn type_of(suffix: &str) -> String {
    if let Some(vector) = suffix.strip_prefix('v') {
        let (lanes, lane) = vector.split_at(vector.find(char::is_alphabetic).unwrap());
        return format!("<{lanes} x {}>", type_of(lane));
    }
    let names = [("f16", "half"), ("f32", "float"), ("f64", "double"), ("p0", "ptr")];
    names.iter().find(|it| it.0 == suffix).map_or(suffix, |it| it.1).into()
}

/// A function that only calls the intrinsic.
fn function(module: &mut String, name: &str, result: &str, arguments: &[&str]) {
    let result = match result.split_once('*') {
        Some((count, ty)) => {
            format!("{{ {} }}", vec![type_of(ty); count.parse().unwrap()].join(", "))
        }
        None if result == "-" => "void".into(),
        None => type_of(result),
    };
    let (mut params, mut passed) = (Vec::new(), Vec::new());
    for (index, argument) in arguments.iter().enumerate() {
        passed.push(match argument.split_once(':') {
            Some((ty, it)) if ty.starts_with('v') => {
                let lane = &ty[ty.find('i').unwrap()..];
                format!("{} splat ({lane} {it})", type_of(ty))
            }
            Some((ty, constant)) => format!("{ty} {constant}"),
            None => params.push_mut(format!("{} %a{index}", type_of(argument))).clone(),
        });
    }
    let (params, passed, own) = (params.join(", "), passed.join(", "), arguments.join("."));
    let (named, returned) = if result == "void" { ("", "") } else { ("%r =", "%r") };
    writeln!(
        module,
        "define {result} @\"{name}.{own}.{}\"({params}) {{
           {named} call {result} @llvm.aarch64.{name}({passed})
           ret {result} {returned}
         }}",
        module.len()
    )
    .unwrap();
}

/// The calls that `corpus/neon-intrinsics.txt` lists, and the names in it.
fn calls() -> (String, BTreeSet<String>) {
    let table = std::fs::read_to_string(checkout("corpus/neon-intrinsics.txt")).unwrap();
    let (mut module, mut all) = (String::new(), BTreeSet::new());
    for line in table.lines().filter(|it| !it.is_empty() && !it.starts_with('#')) {
        let (names, forms) = line.split_once(" | ").unwrap();
        for name in names.split(' ') {
            all.insert(name.to_owned());
            for form in forms.split(" | ").map(|it| Vec::from_iter(it.split(' '))) {
                function(&mut module, name, form[0], &form[1..]);
            }
        }
    }
    (module, all)
}

#[test]
fn each_intrinsic_does_what_its_instruction_does() {
    let (module, names) = calls();
    assert_eq!(names, lockstep_ir::llvm::aarch64_intrinsics().map(str::to_owned).collect());
    let count = module.matches("define").count() as u64;
    let folder = Folder::with("in.ll", module);
    let llc = format!("--llc 'llc-22 -mtriple=aarch64 -mattr={FEATURES}'");
    let report = folder.lockstep(&format!("verify in.ll {llc} --only runs --json")).exits(0).json();
    assert_eq!(number(&report, "/functions/compared"), count);
}

#[test]
fn a_call_of_another_form_is_refused() {
    for (result, name, arguments, code) in [
        ("i32", "neon.sqadd", "i32", 3),
        ("v3i32", "neon.sqadd", "v3i32 v3i32", 3),
        ("v8i8", "neon.rshrn", "v8i16 i32", 3),
        ("v8i8", "neon.rshrn", "v8i16 i32:9", 3),
        ("2*v4i32", "neon.ld3", "p0", 3),
        ("v8i8", "neon.frecpe", "v8i8", 2),
        ("f32", "neon.saddlp", "f32", 2),
        ("v4i32", "neon.sqadd", "v4i32 v2i64", 2),
    ] {
        let mut module = String::new();
        function(&mut module, name, result, &Vec::from_iter(arguments.split(' ')));
        Folder::with("in.ll", module)
            .lockstep("compile in.ll --target aarch64 -o out.o")
            .exits(code);
    }
}

#[test]
fn an_instruction_that_would_abort_the_emulator_is_a_gap() {
    let module = "define <4 x half> @f(<4 x half> %a, <4 x half> %b) {
        %r = fadd <4 x half> %a, %b
        ret <4 x half> %r
    }";
    for word in ["0x0ec11c00", "0x2ef98800"] {
        let folder = Folder::with("in.ll", module);
        folder.edited_llc("aarch64", &format!("s/fadd.*/.inst {word}/"));
        let command = "verify in.ll --target aarch64 --llc './llc -mattr=+fullfp16' --only runs";
        folder.lockstep(command).exits(3).says(&word[3..]);
    }
}
