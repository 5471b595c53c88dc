//! Looks for an input on which the new side goes wrong, and replays it.

use super::compare::{Check, Subject};
use super::cuts::run_both;
use super::oracle::Premise;
use super::pattern::Joint;
use super::trace::Cause;
use super::{Cell, Name, Program, Side, Strategy, Unknowns, World};
use crate::solver::{Answer, Solver};
use crate::symbolic::{Claim, show, show_value};
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Difference, Named};
use lockstep_ir::Bits;
use lockstep_ir::llvm::DataLayout;
use std::collections::BTreeMap;

/// How often a path may go back, in each round of the search.
const TURNS: [u32; 3] = [2, 6, 20];
const STEPS: usize = 40_000;
/// How many inputs a counterexample lists.
const MAX_SHOWN: usize = 200;

/// Two pieces of code, and how to execute them.
pub(crate) trait Problem {
    fn layout(&self) -> DataLayout;

    fn programs<'a>(&'a self, world: &'a World<'a>) -> [Program<'a>; 2];
}

pub(crate) struct Wrong {
    pub counterexample: Counterexample,
    /// The instruction at which it shows, and the side that has it.
    pub site: (Side, String),
    /// The number for each unknown that the replay used.
    pub values: BTreeMap<Name, Bits>,
}

/// What one search or replay left to be shown.
struct Outcome {
    /// Each with the truth that it holds or is excused.
    checks: Vec<(Check, Term)>,
    has_gaps: bool,
}

pub(crate) fn refute(problem: &dyn Problem, solver: Solver<'_>) -> Option<Wrong> {
    for turns in TURNS {
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let world = &World::new((terms, unknowns), solver, problem.layout(), strategy(turns));
        let outcome = explore(world, &problem.programs(world))?;
        if let Answer::Satisfiable(model) = falsify(world, &outcome) {
            return replay(problem, solver, turns, &unknowns.pin(terms, &model));
        }
        outcome.has_gaps.then_some(())?;
    }
    None
}

fn strategy(turns: u32) -> Strategy {
    Strategy { turns, steps: STEPS, ..Strategy::EXACT }
}

/// `None` if the runs are not exact.
fn explore<'a>(world: &'a World<'a>, programs: &[Program<'a>; 2]) -> Option<Outcome> {
    let (terms, mut checks) = (world.terms, Vec::new());
    let start =
        Joint { states: Default::default(), memory: world.memory(0), premise: Premise::default() };
    let entries = programs.each_ref().map(|it| it.entry);
    let (leader, _) = run_both(world, programs, entries, &start, &|_, _| false, &mut checks);
    let met = |check: &Check| {
        terms.implies(terms.all(world.oracle.assumptions(check.premise)), check.claim.holds)
    };
    let is_gap =
        |it: &Check| matches!(it.subject, Subject::OldGap(_) | Subject::Hazard(Cause::Gap(_)));
    let (gaps, checks): (Vec<_>, Vec<_>) = checks.into_iter().partition(is_gap);
    let real = terms.all(gaps.iter().map(met).chain([leader.is_sound()]));
    let checks = checks.into_iter().map(|check| (terms.implies(real, met(&check)), check));
    let checks = checks.map(|(holds, check)| (check, holds)).collect();
    (!world.is_spent() && !world.memories.has_slack.get())
        .then_some(Outcome { checks, has_gaps: !gaps.is_empty() })
}

fn falsify(world: &World<'_>, outcome: &Outcome) -> Answer {
    let choices = |side| world.choices(side).into_iter().map(|it| it.1).collect();
    let [old_choices, new_choices] = [Side::Old, Side::New].map(choices);
    let claim = Claim {
        checks: outcome.checks.iter().map(|it| it.1).collect(),
        old_choices,
        new_choices,
        pairs: outcome
            .checks
            .iter()
            .filter_map(|it| it.0.values)
            .map(|[old, new]| (old.bits, new.bits))
            .collect(),
        may_depend: &|_, _| true,
    };
    world.unknowns.falsify(world.oracle.solver, world.terms, claim)
}

fn replay(
    problem: &dyn Problem,
    solver: Solver<'_>,
    turns: u32,
    pinned: &Unknowns,
) -> Option<Wrong> {
    let terms = &Terms::new();
    let world = &World::new((terms, pinned), solver, problem.layout(), strategy(turns));
    let programs = &problem.programs(world);
    let outcome = explore(world, programs)?;
    let Answer::Satisfiable(model) = falsify(world, &outcome) else { return None };
    let failed =
        outcome.checks.iter().filter(|it| terms.evaluate(it.1, &model).is_zero()).map(|it| &it.0);
    let check = failed.min_by_key(|it| world.oracle.assumptions(it.premise).count())?;
    let (difference, subject, words) = check
        .subject
        .explain(|it| programs[0].language.name(it), |it| show(&terms.evaluate(it, &model)));
    let [expected, actual] =
        check.values.map_or(words, |it| it.map(|it| show_value(terms, &it, &model)));
    let counterexample = Counterexample {
        difference: if actual.contains("poison") { Difference::Poison } else { difference },
        subject,
        inputs: inputs(world, programs, &model),
        expected,
        actual,
        old_values: Vec::new(),
        new_values: Vec::new(),
    };
    let site = (check.site.0, programs[check.site.0 as usize].language.describe(check.site.1));
    Some(Wrong { counterexample, site, values: pinned.values(terms, &model) })
}

fn inputs(world: &World<'_>, programs: &[Program<'_>; 2], model: &Model) -> Vec<Named> {
    let (World { terms, unknowns, .. }, language) = (world, &programs[0].language);
    let values = unknowns.values(terms, model).into_iter().filter_map(|(name, bits)| {
        let name = match name {
            Name::Input(cell) => language.name(cell),
            Name::Poison(cell) if !bits.is_zero() => {
                format!("the poison of {}", language.name(cell))
            }
            Name::Answer { event, cell, .. } => {
                format!("{} after event {}", language.name(cell), event + 1)
            }
            _ => return None,
        };
        Some(Named { name, value: show(&bits) })
    });
    values.chain(unknowns.bytes(terms, model)).take(MAX_SHOWN).collect()
}

impl Subject {
    /// The kind of fault, what it is in, what was expected and what is found.
    pub fn explain(
        &self,
        name: impl Fn(Cell) -> String,
        show: impl Fn(Term) -> String,
    ) -> (Difference, String, [String; 2]) {
        use super::Kind::{End, Load, Return, Store};
        use Difference::*;
        let of = |kind| if matches!(kind, Load(_) | Store(_)) { Memory } else { Calls };
        let (difference, subject, [expected, actual]) = match self {
            Subject::Hazard(Cause::Breach(what)) => {
                return (
                    UndefinedBehaviour,
                    "the code".into(),
                    ["what the platform allows".into(), format!("it {what}")],
                );
            }
            Subject::Hazard(_) | Subject::OldGap(_) => (
                UndefinedBehaviour,
                "the code".into(),
                ["defined behaviour", "undefined behaviour"],
            ),
            Subject::Access { writes: true } => (
                UndefinedBehaviour,
                "a store".into(),
                ["bytes that the source writes in this way", "other bytes"],
            ),
            Subject::Access { writes: false } => (
                UndefinedBehaviour,
                "a load".into(),
                ["bytes that the source accesses", "other bytes"],
            ),
            Subject::Alignment => {
                (UndefinedBehaviour, "an address".into(), ["an aligned one", "a misaligned one"])
            }
            Subject::Event(End) => {
                (Calls, "the next call or volatile access".into(), ["none", "one more"])
            }
            Subject::Event(kind) => {
                (of(*kind), kind.to_string(), ["the same in the new code", "something else"])
            }
            Subject::Strength(kind) => {
                (of(*kind), kind.to_string(), ["one as strong as the source's", "a weaker one"])
            }
            Subject::Operand(kind, cell) => {
                let subject = format!("{} at {kind}", name(*cell));
                (if *kind == Return { Value } else { of(*kind) }, subject, ["a value", "none"])
            }
            Subject::Memory(kind, address) => {
                let moment = kind.map_or("where paths meet".into(), |it| format!("at {it}"));
                (
                    Memory,
                    format!("the bytes at {}, {moment}", show(*address)),
                    ["the same", "others"],
                )
            }
            Subject::Arrival => {
                (Exit, "where a branch leads".into(), ["the same place", "another"])
            }
        };
        (difference, subject, [expected.into(), actual.into()])
    }
}
