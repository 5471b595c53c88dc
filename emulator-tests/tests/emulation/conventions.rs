//! Our calling conventions against llc's, on random signatures and in both directions.

use crate::support::{agree, emulator_for, llc};
use lockstep_codegen::Target;
use lockstep_ir::interpreter::Random;
use std::fmt::Write;

const SIGNATURES: u64 = 120;

fn pick<T: Copy>(random: &mut Random, items: &[T]) -> T {
    items[random.below(items.len() as u64) as usize]
}

/// What only AArch64 can pass.
const WIDE: [&str; 5] = ["fp128", "<2 x float>", "<2 x double>", "<4 x half>", "<1 x double>"];
const VECTORS: [&str; 8] = [
    "<8 x i8>",
    "<16 x i8>",
    "<4 x i16>",
    "<2 x i32>",
    "<4 x i32>",
    "<1 x i64>",
    "<2 x i64>",
    "<2 x ptr>",
];

fn scalar(random: &mut Random, target: &Target) -> String {
    match random.below(14) {
        8..=11 => pick(random, &["half", "float", "float", "double", "double"]).into(),
        12 => pick(random, &VECTORS).into(),
        13 if target.name() == "aarch64" => pick(random, &WIDE).into(),
        13 => pick(random, &["<4 x i8>", "<2 x i16>", "<1 x i32>"]).into(),
        0 => "ptr".into(),
        1 => format!("i{}", 1 + random.below(64)),
        2 => format!("i{}", pick(random, &[65, 96, 100, 128, 128, 129, 160, 192, 256, 300, 600])),
        _ => format!("i{}", pick(random, &[1, 8, 16, 32, 32, 64, 64])),
    }
}

fn ty(random: &mut Random, target: &Target, depth: u32) -> String {
    match random.below(if depth < 2 { 9 } else { 1 }) {
        1 => format!("[{} x {}]", 1 + random.below(3), ty(random, target, depth + 1)),
        2 => {
            let fields: Vec<_> =
                (0..random.below(4)).map(|_| ty(random, target, depth + 1)).collect();
            format!("{{{}}}", fields.join(", "))
        }
        _ => scalar(random, target),
    }
}

fn extension(random: &mut Random, ty: &str) -> &'static str {
    if ty.starts_with('i') { pick(random, &["", "signext", "zeroext"]) } else { "" }
}

/// A function that hands its arguments to a stand-in, behind one more so that they all move, and
/// returns a result that went through memory.
fn forwarder(random: &mut Random, target: &Target, number: u64, text: &mut String) {
    let has_sret = random.below(8) == 0;
    let result = if has_sret { "void".into() } else { ty(random, target, 0) };
    let (mut own, mut passed) = (Vec::new(), Vec::new());
    if has_sret {
        own.push("ptr sret([3 x i64]) %out".to_owned());
        passed.push(own[0].clone());
    }
    passed.push(pick(random, &["i32 7", "float 7.0", "double 7.0"]).into());
    for index in 0..random.below(12) {
        let ty = ty(random, target, 0);
        if random.below(10) == 0 {
            let (size, align) = (1 + random.below(40), 1 << random.below(4));
            own.push(format!("ptr byval([{size} x i8]) align {align} %a{index}"));
            passed.extend(own.last().cloned());
            continue;
        }
        for list in [&mut own, &mut passed] {
            // llc shifts a wider `inreg` value on big-endian MIPS by a negative amount.
            let is_narrow =
                ty.strip_prefix('i').is_some_and(|width| width.parse::<u32>().unwrap() <= 32);
            let inreg = if is_narrow && random.below(8) == 0 { "inreg" } else { "" };
            list.push(format!("{ty} {inreg} {} %a{index}", extension(random, &ty)));
        }
    }
    let declared: Vec<_> = passed.iter().map(|param| param.rsplit_once(' ').unwrap().0).collect();
    let is_variadic = random.below(4) == 0;
    let fixed = 1 + random.below(declared.len() as u64) as usize;
    let declared = if is_variadic { [&declared[..fixed], &["..."]].concat() } else { declared };
    let types = declared.iter().map(|param| {
        match param.split_once(" byval").or(param.split_once(" sret")) {
            Some((pointer, _)) => pointer.to_owned(),
            None => param.replace("inreg", "").replace("signext", "").replace("zeroext", ""),
        }
    });
    let types = types.collect::<Vec<_>>().join(", ");
    let (own, declared, passed) = (own.join(", "), declared.join(", "), passed.join(", "));
    let (outer, inner) = (extension(random, &result), extension(random, &result));
    let call = format!("call {inner} {result} ({types}) @g{number}({passed})");
    let body = match has_sret {
        true => format!("{call}\n ret void"),
        false => format!("%r = {call}\n call void @between()\n ret {result} %r"),
    };
    writeln!(text, "declare {inner} {result} @g{number}({declared})").unwrap();
    writeln!(text, "define {outer} {result} @f{number}({own}) {{\n {body}\n}}").unwrap();
}

#[test]
fn random_signatures() {
    for (seed, target) in (0..).zip(Target::all()) {
        let mut text = String::from("declare void @between()\n");
        let mut random = Random::new(seed);
        (0..SIGNATURES).for_each(|number| forwarder(&mut random, target, number, &mut text));
        let object = llc(target, &["-O2"], &text);
        let compared = agree(&mut emulator_for(target), target, &text, &object, 8);
        assert_eq!(compared, (SIGNATURES as usize, Vec::new()));
    }
}
