//! Verdicts on random edits of tiny functions, against execution on every input, poison included,
//! under every choice.

use crate::concrete::run;
use lockstep_codegen::Target;
use lockstep_ir::Bits;
use lockstep_ir::mir::{self, Function};
use lockstep_ir::semantics::Val;
use lockstep_verifier::{Cache, Config, Validator, Verdict};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::cell::Cell;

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

fn behaviours(function: &Function, arguments: &[Val<Bits>]) -> Vec<Option<Vec<Val<Bits>>>> {
    let used = Cell::new(0);
    let run_with = |choices: u64| {
        used.set(0);
        run(function, arguments, &|width| choices >> used.replace(used.get() + width))
    };
    run_with(0);
    (0..1 << used.get()).map(run_with).collect()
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
