//! The interpreter against `opt`'s constant folder, for every operation and flag of IR.
//!
//! The folder ignores most flags. So each flag comes with its condition from the language
//! reference, written in operations with no flags, and `opt` folds that too.

use crate::support::tool;
use crate::toy::LAYOUT;
use lockstep_ir::interpreter::{Ending, Interpreter, Random, Scalar, SetAside, Settings};
use lockstep_ir::llvm::{self, InstKind, Module};
use lockstep_ir::{Bits, Op, Predicate};
use std::collections::BTreeSet;

const WIDTHS: [u32; 12] = [1, 2, 5, 8, 16, 32, 33, 48, 64, 127, 128, 272];
const DRAWS: usize = 12;

/// An instruction, its type, and instructions whose `%bad` says that a flag's promise is broken.
/// `T` is the type, `D` one over twice as wide and `N` one half as wide. `A`, `B` and `C` are
/// values of `T`, `S` is an amount for a shift, and `Q` is a truth value.
struct Form(String, &'static str, String);

fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    let mut add = |inst: String, ty, broken: String| forms.push(Form(inst, ty, broken));
    let wide = |op: &str, extend: &str, second: &str| {
        format!(
            "%a = {extend} T A to D; %b = {extend} T {second} to D; %whole = {op} D %a, %b; \
             %r = {op} T A, {second}; %back = {extend} T %r to D; %bad = icmp ne D %whole, %back"
        )
    };
    let undone = |op: &str, undo: &str, by: &str| {
        format!("%r = {op} T A, {by}; %back = {undo} T %r, {by}; %bad = icmp ne T %back, A")
    };
    for op in "add sub mul udiv sdiv urem srem and or xor".split(' ') {
        add(format!("{op} T A, B"), "T", String::new());
    }
    for (flag, extend, undo) in [("nuw", "zext", "lshr"), ("nsw", "sext", "ashr")] {
        for op in ["add", "sub", "mul"] {
            add(format!("{op} {flag} T A, B"), "T", wide(op, extend, "B"));
        }
        add(format!("shl {flag} T A, S"), "T", undone("shl", undo, "S"));
        let kept =
            format!("%r = trunc T A to N; %back = {extend} N %r to T; %bad = icmp ne T %back, A");
        add(format!("trunc {flag} T A to N"), "N", kept);
        add(format!("{extend} T A to D"), "D", String::new());
        add(format!("{undo} exact T A, S"), "T", undone(undo, "shl", "S"));
    }
    for op in ["udiv", "sdiv"] {
        add(format!("{op} exact T A, B"), "T", undone(op, "mul", "B"));
    }
    for inst in
        ["shl T A, S", "lshr T A, S", "ashr T A, S", "select i1 Q, T A, T B", "bitcast T A to T"]
    {
        add(inst.into(), "T", String::new());
    }
    add("trunc T A to N".into(), "N", String::new());
    add("or disjoint T A, B".into(), "T", "%r = and T A, B; %bad = icmp ne T %r, 0".into());
    add("zext nneg T A to D".into(), "D", "%bad = icmp slt T A, 0".into());
    for predicate in Predicate::ALL {
        add(format!("icmp {predicate} T A, B"), "i1", String::new());
        let signs = "%r = xor T A, B; %bad = icmp slt T %r, 0".into();
        add(format!("icmp samesign {predicate} T A, B"), "i1", signs);
    }
    for (names, ty, operands) in [
        ("bswap bitreverse ctpop", "T", "T A"),
        ("abs ctlz cttz", "T", "T A, i1 false"),
        ("abs ctlz cttz", "T", "T A, i1 true"),
        ("smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat", "T", "T A, T B"),
        ("fshl fshr", "T", "T A, T B, T C"),
        ("scmp.i3 ucmp.i3", "i3", "T A, T B"),
        ("uadd sadd usub ssub umul smul", "{T, i1}", "T A, T B"),
    ] {
        let suffix = if ty.starts_with('{') { ".with.overflow" } else { "" };
        for name in names.split(' ') {
            add(format!("call {ty} @llvm.{name}{suffix}.T({operands})"), ty, String::new());
        }
    }
    forms
}

/// Pairs of functions: one with the instruction, and one that says whether its flag is broken.
fn instances() -> String {
    let (mut random, mut text, mut number) = (Random::new(0), String::new(), 0);
    for Form(inst, ty, broken) in forms() {
        let fits = |&width: &u32| {
            (width > 1 || !inst.contains('N')) && (width % 16 == 0 || !inst.contains("bswap"))
        };
        for width in WIDTHS.into_iter().filter(fits).flat_map(|width| [width; DRAWS]) {
            let [a, b, c] = [(); 3].map(|()| random.interesting(width));
            let b = if random.below(8) == 0 { a.clone() } else { b };
            let amount = Bits::new(width, random.below(u64::from(width) + 2));
            let values = [a, b, c, amount, random.bits(1)].map(|value| value.to_signed_string());
            let types = [width, 2 * width + 1, width / 2].map(|width| format!("i{width}"));
            let broken = if broken.is_empty() { "%bad = or i1 0, 0" } else { &broken };
            let pair = format!(
                "define {ty} @value{number}() {{; %r = {inst}; ret {ty} %r; }}; \
                 define i1 @broken{number}() {{; {broken}; ret i1 %bad; }};"
            );
            let filled = "ABCSQTDN".chars().zip(values.iter().chain(&types));
            text += &filled
                .fold(pair, |pair, (hole, with)| pair.replace(hole, with))
                .replace(';', "\n");
            number += 1;
        }
    }
    text
}

fn results(module: &Module) -> Vec<Result<Vec<Scalar>, SetAside>> {
    let mut interpreter = Interpreter::new(module, LAYOUT);
    let run = |id| match interpreter.run(id, &[], Settings::default(), None)?.ending {
        Ending::Returned(leaves) => Ok(leaves),
        other => panic!("{other}"),
    };
    module.definitions().map(run).collect()
}

fn instructions(module: &Module) -> impl Iterator<Item = &llvm::Inst> {
    module
        .functions
        .values()
        .filter_map(|function| function.body.as_ref())
        .flat_map(|body| body.as_ref().expect("it is supported").insts.values())
}

#[test]
fn every_operation_folds_as_it_runs() {
    let text = instances();
    let (original, folded) = (&text, tool("opt-22 -S -passes=instsimplify", &text).unwrap());
    let [original, folded] = [original, &folded].map(|text| llvm::parse(text).unwrap());
    let unfolded = instructions(&folded).find(|inst| inst.kind != InstKind::Return);
    assert_eq!(unfolded, None, "what the interpreter gives for the folded module is opt's answer");

    let (actual, expected) = (results(&original), results(&folded));
    let sources = text.split("define").skip(1).step_by(2);
    let mut poisoned = 0;
    for ((actual, expected), source) in actual.chunks(2).zip(expected.chunks(2)).zip(sources) {
        let [value, broken] = [0, 1].map(|index| expected[index].as_ref().unwrap());
        let is_poison = value[0].is_poison() || broken[0].exact().is_none_or(Bits::is_one);
        poisoned += usize::from(is_poison);
        match &actual[0] {
            // The folder makes an undefined division poison, or at one bit a division by one.
            Err(SetAside::Undefined(_)) => assert!(
                value[0].is_poison() || source.contains(" i1 -1, -1") && source.contains("= s"),
                "{source}"
            ),
            Ok(actual) if is_poison => {
                let is_division = source.contains("div") || source.contains("rem");
                assert!(
                    actual[0].is_poison() && !(is_division && value[0].is_poison()),
                    "{source}"
                );
            }
            actual => assert_eq!(actual.as_ref(), Ok(value), "{source}"),
        }
    }
    assert!(poisoned > 1000 && poisoned < actual.len() / 4, "{poisoned}");

    let tested: BTreeSet<_> = instructions(&original)
        .filter_map(|inst| if let InstKind::Op(op) = inst.kind { Some(op.index()) } else { None })
        .collect();
    let others: BTreeSet<_> = Op::ALL
        .iter()
        .filter(|op| !op.is_float() && !tested.contains(&op.index()))
        .map(|op| op.name())
        .collect();
    // The emulator's tests hold these to `lli`, as they do floats. A `bitcast` to the same type, as
    // above, is read as a copy.
    let emulated = "bitcast";
    // The folder leaves these alone, so `corpus/emulation` holds them to llc's code.
    let unfolded = "ushlsat sshlsat freeze ptrtoint inttoptr";
    let only_in_mir = "umulh smulh rotl rotr uadde sadde usube ssube anyext sext_inreg zext_inreg \
        assert_sext assert_zext merge unmerge ptradd";
    assert_eq!(
        others,
        [emulated, unfolded, only_in_mir].iter().flat_map(|names| names.split(' ')).collect()
    );
}
