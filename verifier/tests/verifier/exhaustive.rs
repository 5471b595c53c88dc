//! Verdicts on random edits of tiny functions, against execution on every input, poison included,
//! under every choice.

use lockstep_codegen::Target;
use lockstep_ir::mir::{self, Function, Machine, Opcode, Operand};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Binary, Bits, Concrete, Domain};
use lockstep_verifier::{Cache, Config, Validator, Verdict};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::cell::Cell;
use std::collections::HashMap;

/// Each defines `%d` from the earlier registers `%x` and `%y`, all of two bits.
const TEMPLATES: [&str; 18] = [
    "%d:_(s2) = G_ADD %x, %y",
    "%d:_(s2) = nsw G_ADD %x, %y",
    "%d:_(s2) = nuw G_SUB %x, %y",
    "%d:_(s2) = G_MUL %x, %y",
    "%d:_(s2) = G_AND %x, %y",
    "%d:_(s2) = disjoint G_OR %x, %y",
    "%d:_(s2) = G_XOR %x, %y",
    "%d:_(s2) = G_LSHR %x, %y",
    "%d:_(s2) = G_UDIV %x, %y",
    "%d:_(s2) = G_SREM %x, %y",
    "%d:_(s2) = G_SMIN %x, %y",
    "%d:_(s2) = G_FREEZE %x",
    "%d:_(s2) = G_FREEZE %y",
    "%d:_(s2) = G_CONSTANT i2 1",
    "%1%d:_(s1) = G_TRUNC %x\n    %d:_(s2) = G_ANYEXT %1%d",
    "%1%d:_(s1) = G_TRUNC %x\n    %d:_(s2) = G_ZEXT %1%d",
    "%1%d:_(s1) = G_ICMP intpred(ult), %x, %y\n    %d:_(s2) = G_SELECT %1%d, %x, %0",
    "%1%d:_(s2) = G_IMPLICIT_DEF\n    %d:_(s2) = G_AND %1%d, %x",
];

fn instruction(rng: &mut StdRng, def: usize) -> String {
    let text = TEMPLATES.choose(rng).unwrap().replace("%1%d", &format!("%1{def}"));
    let text = text.replace("%d", &format!("%{def}"));
    ["%x", "%y"]
        .iter()
        .fold(text, |text, name| text.replace(name, &format!("%{}", rng.random_range(0..def))))
}

fn function(body: &[String]) -> Function {
    let text = format!(
        "---\nname: f\nbody: |\n  bb.0:\n    %0:_(s2), %1:_(s2) = ENTRY plain, plain\n    {}\n    RET %3, %4\n",
        body.join("\n    ")
    );
    mir::parse(&text, Target::all()[0].isa()).unwrap().functions.remove(0)
}

/// Plain numbers, with choices taken from the bits of `choices`.
struct Chooser {
    choices: u64,
    used: Cell<u32>,
}

impl Domain for Chooser {
    type Value = Bits;
    fn width(&self, value: &Bits) -> u32 {
        value.width()
    }
    fn constant(&self, bits: Bits) -> Bits {
        bits
    }
    fn arbitrary(&self, width: u32) -> Bits {
        Bits::new(width, self.choices >> self.used.replace(self.used.get() + width))
    }
    fn binary(&self, op: Binary, a: &Bits, b: &Bits) -> Bits {
        op.apply(a, b)
    }
    fn extract(&self, value: &Bits, low: u32, width: u32) -> Bits {
        value.extract(low, width)
    }
    fn sext(&self, value: &Bits, width: u32) -> Bits {
        value.resize_signed(width)
    }
    fn ite(&self, condition: &Bits, then: &Bits, otherwise: &Bits) -> Bits {
        Concrete.ite(condition, then, otherwise)
    }
}

impl Machine for Chooser {
    fn load(&self, _: &Bits, _: u32, _: u32) -> Bits {
        unreachable!("no template loads")
    }
    fn store(&self, _: &Bits, _: &Bits, _: u32) {
        unreachable!("no template stores")
    }
}

/// The results, or `None` for undefined behaviour.
fn run(function: &Function, arguments: &[Val<Bits>], chooser: &Chooser) -> Option<Vec<Val<Bits>>> {
    let (mut values, mut is_defined) = (HashMap::new(), true);
    for data in function.all_insts().map(|inst| &function[inst]) {
        let value = |operand: &Operand| match operand {
            Operand::Reg(reg) => values
                .get(reg)
                .cloned()
                .or_else(|| Some(Val::defined(chooser, chooser.arbitrary(2)))),
            _ => operand.as_imm().map(|bits| Val::defined(chooser, bits.clone())),
        };
        let operands: Vec<Val<Bits>> = data.operands.iter().filter_map(value).collect();
        match (data.opcode, mir::execute(chooser, function, data, &operands)) {
            (Opcode::Return, _) => return is_defined.then_some(operands),
            (Opcode::Entry, _) => values.extend(data.defs.iter().copied().zip(arguments.to_vec())),
            (_, Some(done)) => {
                is_defined &= done.undefined.is_zero();
                values.extend(data.defs.iter().copied().zip(done.results));
            }
            (_, None) => {}
        }
    }
    unreachable!("the function returns")
}

fn behaviours(function: &Function, arguments: &[Val<Bits>]) -> Vec<Option<Vec<Val<Bits>>>> {
    let chooser = |choices| Chooser { choices, used: Cell::new(0) };
    let counter = chooser(0);
    run(function, arguments, &counter);
    (0..1 << counter.used.get())
        .map(|choices| run(function, arguments, &chooser(choices)))
        .collect()
}

fn refines(old: &Function, new: &Function) -> bool {
    let argument = |n: u64| Val { bits: Bits::new(2, n), poison: Bits::from_bool(n == 4) };
    let allows = |old: &Val<Bits>, new: &Val<Bits>| old.poison.is_one() || old == new;
    (0..25).all(|n| {
        let arguments = [argument(n / 5), argument(n % 5)];
        let allowed = behaviours(old, &arguments);
        behaviours(new, &arguments).iter().all(|new| {
            allowed.iter().any(|old| match (old, new) {
                (Some(old), Some(new)) => old.iter().zip(new).all(|(old, new)| allows(old, new)),
                _ => old.is_none(),
            })
        })
    })
}

#[test]
fn verdicts_agree_with_exhaustive_execution() {
    let (config, cache, mut proved) = (Config::default(), Cache::in_memory(), 0);
    for seed in 0..1500 {
        let mut rng = StdRng::seed_from_u64(seed);
        let before: Vec<String> = (2..5).map(|def| instruction(&mut rng, def)).collect();
        let (mut after, changed) = (before.clone(), rng.random_range(0..3));
        after[changed] = instruction(&mut rng, changed + 2);
        let (old, new) = (function(&before), function(&after));
        let expected = refines(&old, &new);
        let verdict =
            crate::compiled::replace_body(old, &new, &mut Validator::new(&config, &cache));
        let agrees = if expected {
            verdict == Verdict::Proved
        } else {
            matches!(verdict, Verdict::Refuted(_))
        };
        assert!(agrees, "{before:#?} to {after:#?}: {verdict:#?}");
        proved += u32::from(expected);
    }
    assert!((100..1400).contains(&proved));
}
