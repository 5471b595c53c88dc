//! Aggregates as arguments and results, nested, packed and spilling onto the stack.
//!
//! The emulator has a calling convention of its own. Ours and llc's must both agree with it.

use crate::support::{Folder, for_each_target, number};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const SIGNATURES: u64 = 150;
const SCALARS: [&str; 14] = [
    "i1", "i8", "i16", "i32", "i39", "i64", "i87", "i128", "ptr", "half", "float", "float",
    "double", "fp128",
];

/// `scalars` is a few, so that many aggregates have members of one type.
fn random_type(random: &mut StdRng, scalars: &[&str], depth: u32) -> String {
    let (shape, count) = (random.random_range(0..6), random.random_range(1..4));
    if depth == 0 || shape < 2 {
        return scalars.choose(random).unwrap().to_string();
    }
    let members: Vec<_> = (0..count).map(|_| random_type(random, scalars, depth - 1)).collect();
    match shape {
        2 => format!("{{ {} }}", members.join(", ")),
        3 => format!("<{{ {} }}>", members.join(", ")),
        _ => format!("[{count} x {}]", members[0]),
    }
}

/// A function that passes its arguments on in reverse, and returns what it gets back.
fn random_function(random: &mut StdRng, index: u64) -> String {
    let mut next_type = || {
        let count = random.random_range(1..4);
        let scalars: Vec<_> = SCALARS.sample(random, count).copied().collect();
        let ty = random_type(random, &scalars, 2);
        let stack = ["", "", "", "", " alignstack(8)", " alignstack(16)"].choose(random).unwrap();
        (ty, *stack)
    };
    let result = next_type().0;
    let param = |(place, (ty, stack))| format!("{ty}{stack} %p{place}");
    let mut params: Vec<_> = (0..10).map(|_| next_type()).enumerate().map(param).collect();
    let forwards = params.join(", ");
    params.reverse();
    let backwards = params.join(", ");
    format!(
        "declare {result} @g{index}({backwards})
         define {result} @f{index}({forwards}) {{
           %r = call {result} @g{index}({backwards})
           ret {result} %r
         }}\n"
    )
}

for_each_target!(aggregates_go_where_llc_puts_them, |target| {
    let mut random = StdRng::seed_from_u64(1);
    let mut module: String =
        (0..SIGNATURES).map(|index| random_function(&mut random, index)).collect();
    if target != "aarch64" {
        module = module.replace("fp128", "double");
    }
    let folder = Folder::with("in.ll", module);
    for compiler in ["", "--llc 'llc-22 -global-isel=0' --only runs"] {
        let arguments = format!("verify in.ll --target {target} {compiler} --inputs 2 --json");
        let report = folder.lockstep(&arguments).exits(0).json();
        assert_eq!(number(&report, "/functions/compared"), SIGNATURES);
    }
});

/// A caller and a callee that move the vector between memory and its place, so that no mistake about
/// that place cancels out. With `before`, only some of it fits in registers.
fn vector_functions(lanes: u32, lane: &str, before: usize) -> String {
    let (ty, name) = (format!("<{lanes} x {lane}>"), format!("{lanes}.{lane}.{before}"));
    let (params, zeros) = ("i64, double, ".repeat(before), "i64 0, double 0.0, ".repeat(before));
    let last = lanes - 1;
    format!(
        "declare {ty} @g.{name}(i64, {params}{ty}, i64)
         define {ty} @f.{name}(ptr %p, {params}{ty} %v, i64 %after) {{
           %last = extractelement {ty} %v, i32 {last}
           store {lane} %last, ptr %p
           %swapped = insertelement {ty} %v, {lane} %last, i32 0
           %r = call {ty} @g.{name}(i64 %after, {zeros}{ty} %swapped, i64 7)
           %first = extractelement {ty} %r, i32 0
           %s = insertelement {ty} %v, {lane} %first, i32 {last}
           ret {ty} %s
         }}\n"
    )
}

#[test]
fn vectors_of_any_size_go_where_both_selectors_put_them() {
    let mut module = String::new();
    for lane in ["i1", "i8", "i16", "i24", "i32", "i48", "i64", "ptr", "half", "float", "double"] {
        for lanes in [1, 2, 3, 4, 5, 8] {
            module.extend([0, 6].map(|before| vector_functions(lanes, lane, before)));
        }
    }
    let count = module.matches("define").count() as u64;
    let folder = Folder::with("in.ll", module);
    for options in ["-mtriple=aarch64", "-mtriple=aarch64 -global-isel -global-isel-abort=2"] {
        let arguments =
            format!("verify in.ll --llc 'llc-22 {options}' --only runs --inputs 2 --json");
        let report = folder.lockstep(&arguments).json();
        assert_eq!(report["findings"], serde_json::json!([]));
        assert_eq!(number(&report, "/functions/compared"), count);
    }
}

#[test]
fn vectors_with_no_settled_place_are_not_judged() {
    let split = "define i64 @f([2 x <5 x i64>] %a) {
                   %v = extractvalue [2 x <5 x i64>] %a, 0
                   %r = extractelement <5 x i64> %v, i32 1
                   ret i64 %r
                 }";
    let verify = |module: &str, options: &str| {
        let arguments = format!("verify in.ll --target aarch64 --llc 'llc-22 {options}'");
        Folder::with("in.ll", module).lockstep(&arguments).exits(3)
    };
    verify(split, "-global-isel").says("the calling convention does not cover");
    verify(&vector_functions(4, "i32", 0), "-mattr=-neon").says("`-neon`");
}
