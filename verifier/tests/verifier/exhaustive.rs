//! Verdicts on random edits of tiny functions, against execution on every input, poison included,
//! under every choice.

use crate::concrete::run;
use lockstep_codegen::Target;
use lockstep_ir::mir::{self, Function};
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::unpack;
use lockstep_ir::{Bits, Concrete};
use lockstep_verifier::{Cache, Config, Validator, Verdict};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::cell::Cell;
use std::fmt::Debug;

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

/// The same for vectors of two lanes of one bit.
const VECTOR_TEMPLATES: [&str; 12] = [
    "%d:_(<2 x s1>) = G_XOR %x, %y",
    "%d:_(<2 x s1>) = nuw G_ADD %x, %y",
    "%d:_(<2 x s1>) = G_AND %x, %y",
    "%d:_(<2 x s1>) = G_UDIV %x, %y",
    "%d:_(<2 x s1>) = G_FREEZE %x",
    "%d:_(<2 x s1>) = G_SELECT %x, %y, %0",
    "%d:_(<2 x s1>) = G_SHUFFLE_VECTOR %x, %y, shufflemask(0, 3)",
    "%d:_(<2 x s1>) = G_SHUFFLE_VECTOR %x, %y, shufflemask(undef, 1)",
    "%1%d:_(s2) = G_BITCAST %x\n    %d:_(<2 x s1>) = G_BITCAST %1%d",
    "%1%d:_(s1), %2%d:_(s1) = G_UNMERGE_VALUES %x\n    %d:_(<2 x s1>) = G_BUILD_VECTOR %1%d, %2%d",
    "%1%d:_(s1) = G_VECREDUCE_OR %x\n    %d:_(<2 x s1>) = G_INSERT_VECTOR_ELT %y, %1%d, %1%d",
    "%1%d:_(s2) = G_BITCAST %x\n    %2%d:_(s1) = G_EXTRACT_VECTOR_ELT %y, %1%d\n    \
     %d:_(<2 x s1>) = G_BUILD_VECTOR %2%d, %2%d",
];

fn instruction(rng: &mut StdRng, templates: &[&str], def: usize) -> String {
    let text = templates.choose(rng).unwrap().replace("%1%d", &format!("%1{def}"));
    let text = text.replace("%2%d", &format!("%2{def}")).replace("%d", &format!("%{def}"));
    ["%x", "%y"]
        .iter()
        .fold(text, |text, name| text.replace(name, &format!("%{}", rng.random_range(0..def))))
}

fn function(ty: &str, body: &[String]) -> Function {
    let text = format!(
        "---\nname: f\nbody: |\n  bb.0:\n    %0:_({ty}), %1:_({ty}) = ENTRY plain, plain\n    {}\n    RET %3, %4\n",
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

fn refines(old: &Function, new: &Function, lanes: u32) -> bool {
    let value = |n: u64| Val { bits: Bits::new(2, n), poison: Bits::new(lanes, n >> 2) };
    let is_canonical = |lane: &Val<Bits>| lane.poison.is_zero() || lane.bits.is_zero();
    let mut values = Vec::from_iter((0..4 << lanes).map(value));
    values.retain(|value| unpack(&Concrete, value).iter().all(is_canonical));
    let allows = |old: &Val<Bits>, new: &Val<Bits>| {
        let mut lanes = unpack(&Concrete, old).into_iter().zip(unpack(&Concrete, new));
        lanes.all(|(old, new)| old.poison.is_one() || old == new)
    };
    (0..values.len().pow(2)).all(|n| {
        let arguments = [n / values.len(), n % values.len()].map(|index| values[index].clone());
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
    compare_verdicts("s2", 1, &TEMPLATES, 1500);
}

#[test]
fn verdicts_on_vectors_agree_with_exhaustive_execution() {
    compare_verdicts("<2 x s1>", 2, &VECTOR_TEMPLATES, 600);
}

fn compare_verdicts(ty: &str, lanes: u32, templates: &[&str], rounds: u64) {
    let (config, cache, mut proved) = (Config::default(), Cache::in_memory(), 0);
    for seed in 0..rounds {
        let mut rng = StdRng::seed_from_u64(seed);
        let before: Vec<String> = (2..5).map(|def| instruction(&mut rng, templates, def)).collect();
        let (mut after, changed) = (before.clone(), rng.random_range(0..3));
        after[changed] = instruction(&mut rng, templates, changed + 2);
        let (old, new) = (function(ty, &before), function(ty, &after));
        let expected = refines(&old, &new, lanes);
        let verdict =
            crate::compiled::replace_body(old, &new, &mut Validator::new(&config, &cache));
        assert_agrees(expected, &verdict, &before, &after);
        proved += u64::from(expected);
    }
    assert!((rounds / 15..rounds - rounds / 15).contains(&proved));
}

/// Each defines `%d` from the half float `%x`. `%1` is 1 and `%2` is minus zero.
const HALF_TEMPLATES: [&str; 12] = [
    "%d:_(f16) = COPY %x",
    "%d:_(f16) = G_FNEG %x",
    "%d:_(f16) = G_FABS %x",
    "%d:_(f16) = G_FMUL %x, %1",
    "%d:_(f16) = G_FDIV %x, %1",
    "%d:_(f16) = G_FADD %x, %2",
    "%d:_(f16) = G_FSUB %x, %2",
    "%d:_(f16) = G_FSUB %2, %x",
    "%d:_(f16) = G_FFLOOR %x",
    "%d:_(f16) = G_FCEIL %x",
    "%d:_(f16) = G_FMAXIMUM %x, %x",
    "%1%d:_(f32) = G_FPEXT %x\n    %d:_(f16) = G_FPTRUNC %1%d",
];

fn half_function(templates: [&str; 2]) -> Function {
    let step = |index: usize, from: &str, to: &str| {
        templates[index]
            .replace("%1%d", &format!("%1{to}"))
            .replace("%d", &format!("%{to}"))
            .replace("%x", from)
    };
    let text = format!(
        "---\nname: f\nbody: |\n  bb.0:\n    %0:_(f16) = ENTRY plain\n    \
         %1:_(f16) = G_CONSTANT i16 15360\n    %2:_(f16) = G_CONSTANT i16 -32768\n    \
         {}\n    {}\n    RET %4\n",
        step(0, "%0", "3"),
        step(1, "%3", "4")
    );
    mir::parse(&text, Target::all()[0].isa()).unwrap().functions.remove(0)
}

/// Only the last choice of a NaN is seen, with its sign changed at most, so few need trying.
fn refines_half(old: &Function, new: &Function) -> bool {
    (0..=0xffff).rev().all(|input| {
        let argument = [Val::defined(&Concrete, Bits::new(16, input))];
        let result =
            |function, nan: u64| run(function, &argument, &|_| nan).unwrap()[0].bits.word(0);
        let first = result(new, 0x7c01);
        let is_nan = first & 0x7fff > 0x7c00;
        let mut outcomes = [first].into_iter().chain(is_nan.then(|| result(new, 0xfe02)));
        outcomes.all(|it| result(old, it) == it || result(old, it ^ 0x8000) == it)
    })
}

#[test]
fn verdicts_on_half_floats_agree_with_exhaustive_execution() {
    let (config, cache, mut proved) = (Config::default(), Cache::in_memory(), 0);
    let mut rng = StdRng::seed_from_u64(0);
    for _ in 0..60 {
        let [before, after] =
            [(); 2].map(|()| [(); 2].map(|()| *HALF_TEMPLATES.choose(&mut rng).unwrap()));
        let (old, new) = (half_function(before), half_function(after));
        let expected = refines_half(&old, &new);
        let verdict =
            crate::compiled::replace_body(old, &new, &mut Validator::new(&config, &cache));
        assert_agrees(expected, &verdict, &before, &after);
        proved += u32::from(expected);
    }
    assert!(proved >= 3, "{proved}");
}

fn assert_agrees(refines: bool, verdict: &Verdict, before: &dyn Debug, after: &dyn Debug) {
    let agrees =
        if refines { *verdict == Verdict::Proved } else { matches!(verdict, Verdict::Refuted(_)) };
    assert!(agrees, "{before:#?} to {after:#?}: {verdict:#?}");
}
