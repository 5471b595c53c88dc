//! Verdicts on random functions of two bits, against execution on every set of values that an
//! argument may be. The meanings here are written apart from the product's.

use lockstep_codegen::Target;
use lockstep_ir::llvm;
use lockstep_verifier::{Cache, Comparison, Config, Unit, Verdict};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// A bit for each number that a use may take. The empty set stands for poison.
type Set = u8;
const UNDEF: Set = 15;

const OPERATIONS: [&str; 8] = ["add", "sub", "and", "or", "xor", "mul", "freeze", "branch"];

/// An operation and its operands. Values 0 and 1 are the arguments, and 2 and 3 are constants.
type Inst = (usize, usize, usize);

fn text(name: &str, body: &[Inst]) -> String {
    let value = |n: usize| if matches!(n, 2 | 3) { (n - 1).to_string() } else { format!("%v{n}") };
    let line = |(d, &(operation, x, y)): (usize, &Inst)| match (
        OPERATIONS[operation],
        value(x),
        value(y),
    ) {
        ("freeze", x, _) => format!("%v{d} = freeze i2 {x}\n"),
        ("branch", x, y) => format!(
            "%c{d} = icmp ult i2 {x}, 2\nbr i1 %c{d}, label %a{d}, label %b{d}\na{d}:\n\
             br label %j{d}\nb{d}:\nbr label %j{d}\nj{d}:\n%v{d} = phi i2 [{y}, %a{d}], [0, %b{d}]\n"
        ),
        (name, x, y) => format!("%v{d} = {name} i2 {x}, {y}\n"),
    };
    let lines: String = (4..).zip(body).map(line).collect();
    format!("define i2 @{name}(i2 %v0, i2 %v1) {{\n{lines}ret i2 %v6\n}}\n")
}

fn members(set: Set) -> impl Iterator<Item = u8> {
    (0..4).filter(move |it| set >> it & 1 == 1)
}

/// What it may return; `None` is undefined behaviour.
fn behaviours(body: &[Inst], values: Vec<Set>) -> Vec<Option<Set>> {
    let Some((&(operation, x, y), rest)) = body.split_first() else {
        return vec![values.last().copied()];
    };
    let (x, y) = (values[x], values[y]);
    let results = match OPERATIONS[operation] {
        "freeze" => members(if x == 0 { UNDEF } else { x }).map(|it| 1 << it).collect(),
        "branch" => match (x & 3 != 0, x & 12 != 0) {
            (true, false) => vec![y],
            (false, true) => vec![1],
            _ => return vec![None],
        },
        _ => {
            let apply =
                |a: u8, b: u8| [a + b, a + 4 - b, a & b, a | b, a ^ b, a * b][operation] & 3;
            let all = members(x).flat_map(|a| members(y).map(move |b| apply(a, b)));
            vec![all.fold(0, |set, it| set | 1 << it)]
        }
    };
    results.into_iter().flat_map(|it| behaviours(rest, [&values[..], &[it]].concat())).collect()
}

fn refines(old: &[Inst], new: &[Inst]) -> bool {
    (0..=u8::MAX).all(|both| {
        let values = vec![both >> 4, both & 15, 1 << 1, 1 << 2];
        let allowed = behaviours(old, values.clone());
        let allows = |old: &Option<Set>, new: Option<Set>| match (*old, new) {
            (Some(old), Some(new)) => old == 0 || new != 0 && new & !old == 0,
            (old, _) => old.is_none(),
        };
        behaviours(new, values).into_iter().all(|new| allowed.iter().any(|old| allows(old, new)))
    })
}

#[test]
fn verdicts_with_undef_arguments_agree_with_exhaustive_execution() {
    let (config, cache) = (Config::default(), Cache::in_memory());
    let (mut right, mut proved, mut refuted_by_undef) = (0, 0, 0);
    for seed in 0..1500 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let changed = rng.random_range(0..3);
        let mut inst = |def: usize| {
            let operation = rng.random_range(0..OPERATIONS.len());
            let mut operand = || [0, def - 1, rng.random_range(0..def)][rng.random_range(0..3)];
            (operation, operand(), operand())
        };
        let old = [4, 5, 6].map(&mut inst);
        let mut new = old;
        new[changed] = inst(changed + 4);
        let text = text("src", &old) + &text("tgt", &new);
        let module = llvm::parse(&text).unwrap();
        let unit = Unit { module: &module, machine_functions: &[] };
        let comparison = Comparison::new(unit, unit, Target::all()[1].layout());
        let checked = comparison.check("src", "tgt", &config, &cache);
        let is_right = refines(&old, &new);
        right += u32::from(is_right);
        match comparison.settle(vec![checked]).remove(0) {
            Verdict::Proved => {
                assert!(is_right, "{text}");
                proved += 1;
            }
            Verdict::Refuted(example) => {
                assert!(!is_right, "{text}{example}");
                refuted_by_undef += u32::from(example.inputs.iter().any(|it| it.value == "undef"));
            }
            Verdict::Undecided(_) => {}
        }
    }
    assert!(proved * 10 >= right * 9 && proved > 200, "{proved} of {right} right pairs are proved");
    assert!(refuted_by_undef >= 5, "{refuted_by_undef}");
}
