//! Looks for an input on which the new side goes wrong, and replays it.

use super::compare::{Check, Subject};
use super::cuts::run_both;
use super::oracle::Premise;
use super::pattern::Joint;
use super::trace::{Cause, Gap};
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
const SAMPLES: u64 = 24;
const SAMPLED_TURNS: u32 = 300;
const STEPS: usize = 40_000;
const BRIEF_STEPS: usize = 5_000;
/// How many inputs a counterexample lists.
const MAX_SHOWN: usize = 200;
/// How many smaller numbers are tried for its inputs.
const MAX_TIDIED: usize = 400;

/// Two pieces of code, and how to execute them.
pub(crate) trait Problem {
    fn layout(&self) -> DataLayout;

    fn programs<'a>(&'a self, world: &'a World<'a>) -> [Program<'a>; 2];

    fn turns(&self) -> &[u32] {
        &TURNS
    }

    /// Whether the search is to take few steps, and make one query of all its checks.
    fn is_brief(&self) -> bool {
        false
    }
}

pub(crate) struct Wrong {
    pub counterexample: Counterexample,
    /// The instruction at which it shows, and the side that has it.
    pub site: (Side, String),
    /// The number for each unknown that the replay used.
    pub values: BTreeMap<Name, Bits>,
    /// The part of the inputs that is memory.
    pub bytes: Vec<Named>,
}

/// What one search or replay left to be shown.
struct Outcome {
    /// Each with the truth that it holds or is excused.
    checks: Vec<(Check, Term)>,
    /// Whether more turns would reach further.
    has_loops: bool,
}

pub(crate) fn refute(problem: &dyn Problem, solver: Solver<'_>) -> Option<Wrong> {
    for &turns in problem.turns() {
        let (terms, unknowns) = (&Terms::new(), &Unknowns::default());
        let steps = if problem.is_brief() { BRIEF_STEPS } else { STEPS };
        let strategy = Strategy { steps, ..strategy(turns) };
        let world = &World::new((terms, unknowns), solver, problem.layout(), strategy);
        let outcome = explore(world, &problem.programs(world))?;
        match falsify(world, &outcome, problem.is_brief()) {
            Answer::Satisfiable(model) => {
                let model = tidy(world, &outcome, model);
                return replay(problem, solver, turns, &unknowns.pin(terms, &model));
            }
            Answer::Unknown(_) if problem.is_brief() => return None,
            _ => outcome.has_loops.then_some(())?,
        }
    }
    None
}

/// Runs both sides on random inputs. That reaches further than the solver does, into large code and
/// long loops. It suits a problem with no unknown [address](Name::Address).
pub(crate) fn refute_by_samples(problem: &dyn Problem, solver: Solver<'_>) -> Option<Wrong> {
    (0..SAMPLES).find_map(|seed| replay(problem, solver, SAMPLED_TURNS, &Unknowns::drawn(seed)))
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
    if world.is_spent() || world.memories.has_slack.get() || world.choices_steer() {
        return None;
    }
    let met = |check: &Check| {
        terms.implies(terms.all(world.oracle.assumptions(check.premise)), check.claim.holds)
    };
    checks.retain(|it| !it.subject.gap().is_some_and(Gap::is_proviso));
    let (gaps, checks): (Vec<_>, Vec<_>) =
        checks.into_iter().partition(|it| it.subject.gap().is_some());
    let is_slack = terms.any(world.slack.borrow().iter().map(|it| it.0));
    let real = terms.all(gaps.iter().map(met).chain([leader.is_sound(), terms.not(is_slack)]));
    let checks = checks.into_iter().map(|check| (terms.implies(real, met(&check)), check));
    let checks = checks.map(|(holds, check)| (check, holds)).collect();
    let has_loops = gaps.iter().any(|it| it.subject.gap() == Some(&Gap::Loop));
    (!world.is_spent()).then_some(Outcome { checks, has_loops })
}

fn falsify(world: &World<'_>, outcome: &Outcome, at_once: bool) -> Answer {
    let checks = outcome.checks.iter().map(|it| it.1);
    let choices = |side| world.choices(side).into_iter().map(|it| it.1).collect();
    let [old_choices, new_choices] = [Side::Old, Side::New].map(choices);
    let claim = Claim {
        checks: if at_once { vec![world.terms.all(checks)] } else { checks.collect() },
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

/// Clears what bits of the inputs it can, with no help from the solver.
fn tidy(world: &World<'_>, outcome: &Outcome, mut model: Model) -> Model {
    let terms = world.terms;
    let (formula, variables) = terms.formula(terms.all(outcome.checks.iter().map(|it| it.1)));
    if world.choices(Side::Old).iter().any(|it| variables.contains(&it.1)) {
        return model;
    }
    let mut values = Vec::from_iter(variables.iter().map(|&it| terms.evaluate(it, &model)));
    let inputs = world.unknowns.inputs().into_iter();
    let places = inputs.filter_map(|input| variables.iter().position(|&it| it == input));
    let bits = places.flat_map(|at| (0..terms.width(variables[at])).map(move |kept| (at, kept)));
    for (at, kept) in bits.take(MAX_TIDIED) {
        let smaller = &values[at] & &Bits::low_mask(values[at].width(), kept);
        let earlier = std::mem::replace(&mut values[at], smaller);
        if values[at] != earlier && formula.evaluate(&values).is_one() {
            values[at] = earlier;
        }
    }
    model.extend(variables.into_iter().zip(values));
    model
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
    let Answer::Satisfiable(model) = falsify(world, &outcome, false) else { return None };
    let failed =
        outcome.checks.iter().filter(|it| terms.evaluate(it.1, &model).is_zero()).map(|it| &it.0);
    let check = failed.min_by_key(|it| world.oracle.assumptions(it.premise).count())?;
    let (difference, subject, words) = check
        .subject
        .explain(|it| programs[0].language.name(it), |it| show(&terms.evaluate(it, &model)));
    let [expected, actual] =
        check.values.map_or(words, |it| it.map(|it| show_value(terms, &it, &model)));
    let [old_values, new_values] = programs.each_ref().map(|it| {
        let all = it.language.values().into_iter();
        let reached = all.filter(|it| terms.evaluate(it.2, &model).is_one()).take(MAX_SHOWN);
        let named = |(name, it, _)| Named { name, value: show_value(terms, &it, &model) };
        reached.map(named).collect()
    });
    let counterexample = Counterexample {
        difference: if actual.contains("poison") { Difference::Poison } else { difference },
        subject,
        inputs: inputs(world, programs, &model),
        expected,
        actual,
        old_values,
        new_values,
    };
    let site = (check.site.0, programs[check.site.0 as usize].language.describe(check.site.1));
    let bytes = pinned.bytes(terms, &model).take(MAX_SHOWN).collect();
    Some(Wrong { counterexample, site, values: pinned.values(terms, &model), bytes })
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
            Subject::Promise(_) => {
                (UndefinedBehaviour, "an access".into(), ["the source's promises", "another"])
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
