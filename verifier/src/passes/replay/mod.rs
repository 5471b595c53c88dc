//! Runs both functions on the same numbers, and compares what others can see of them.
//!
//! Where LLVM leaves a meaning open, the old function gets the most freedom that any reading gives it
//! and the new one the least, so a difference is one under every reading. What either may choose in
//! the other's favour is a variable, and a difference counts only if no value of those removes it. A
//! run that such a variable would steer is given up.

mod attributes;
mod callees;
mod memory;
mod run;

pub(super) use attributes::has_unplaced_promise;

use super::frame::{Event, Value, refines};
use super::samples::draw;
use super::{Given, Pair, Seed};
use crate::solver::{Answer, Solver};
use crate::symbolic::{show, show_value};
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Difference, Named};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Imported, Opcode};
use lockstep_ir::semantics::Val;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use run::Run;
use std::collections::BTreeMap;
use std::sync::Arc;

/// How many runs each seed gets. All but the first change a part of it.
const RUNS: u64 = 12;
/// How many inputs, and how many of each side's values, a counterexample lists.
const MAX_SHOWN: usize = 200;

/// What both runs are given, made up as it is asked for.
struct Surroundings<'a> {
    seed: &'a Seed,
    rng: StdRng,
    /// The chance that a part of the seed is ignored.
    disorder: f64,
    givens: BTreeMap<Given, Bits>,
    /// The results of each call. No callee writes memory.
    answers: Vec<Vec<(String, Bits)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Finished,
    Undefined,
    GivenUp,
}

struct Observed {
    /// Each with the bytes written before it.
    events: Vec<(Event, BTreeMap<u64, Value>)>,
    ending: Ending,
    values: Vec<Named>,
    /// Each lane of what a function with no return leaves unused, with its value if the run made one.
    leftovers: Vec<(Arc<str>, Option<Value>)>,
}

/// Two values that must agree.
struct Check {
    difference: Difference,
    subject: String,
    old: Value,
    new: Value,
}

pub(super) fn refute(pair: &Pair, seeds: &[Seed]) -> Option<Counterexample> {
    let runs = (0..RUNS).flat_map(|run| seeds.iter().map(move |seed| (run, seed)));
    runs.zip(0..).find_map(|((run, seed), number)| {
        let (rng, disorder) = (StdRng::seed_from_u64(number), run as f64 / (2 * RUNS) as f64);
        let surroundings =
            Surroundings { seed, rng, disorder, givens: BTreeMap::new(), answers: Vec::new() };
        compare(pair, &Terms::new(), surroundings)
    })
}

impl Surroundings<'_> {
    fn fresh(&mut self, given: &Given, width: u32) -> Bits {
        let seeded = self.seed.get(given).filter(|_| !self.rng.random_bool(self.disorder));
        seeded.cloned().unwrap_or_else(|| draw(&mut self.rng, width))
    }

    fn get(&mut self, given: Given, width: u32) -> Bits {
        let bits = self.givens.get(&given).cloned().unwrap_or_else(|| self.fresh(&given, width));
        self.givens.insert(given, bits.clone());
        bits
    }

    fn inputs(&self, pair: &Pair) -> Vec<Named> {
        let named = |name, bits: &Bits| Named { name, value: show(bits) };
        let given = |(given, bits): (&Given, &Bits)| match given {
            Given::Argument(name) => Some(named(name.to_string(), bits)),
            Given::Byte(address) => Some(named(format!("the byte at {address:#x}"), bits)),
            _ => None,
        };
        let answers = (1..).zip(&self.answers).flat_map(|(number, results)| {
            results
                .iter()
                .map(move |(name, bits)| named(format!("{name} after call {number}"), bits))
        });
        let objects = pair.objects.0.iter().filter(|(name, _)| {
            !Imported::STACK_POINTERS.contains(&&***name) && !name.starts_with("@%external.")
        });
        let objects =
            objects.map(|(name, object)| named(name.clone(), &Bits::new(64, object.address)));
        self.givens
            .iter()
            .filter_map(given)
            .take(MAX_SHOWN)
            .chain(answers.take(MAX_SHOWN))
            .chain(objects)
            .collect()
    }
}

fn text(terms: &Terms, value: &Value) -> String {
    show_value(terms, value, &Model::default())
}

fn compare(pair: &Pair, terms: &Terms, mut surroundings: Surroundings) -> Option<Counterexample> {
    let old = Run::new(terms, pair, true, &mut surroundings)
        .observe()
        .filter(|it| it.ending == Ending::Finished)?;
    let new = Run::new(terms, pair, false, &mut surroundings).observe()?;
    // A pass may know what such a call does, and do that in another way.
    let known = |side: &Observed| {
        let callees = side.events.iter().map(|it| it.0.note.callee.clone());
        let known = callees.enumerate().filter_map(|(at, callee)| Some((at, callee?)));
        Vec::from_iter(known.filter(|it| callees::is_known(pair.module, &it.1)))
    };
    (new.ending == Ending::Undefined || known(&old) == known(&new)).then_some(())?;
    let words = |difference, subject: &str, [old, new]: [&str; 2]| {
        (difference, subject.into(), old.into(), new.into())
    };
    let opcodes =
        |it: &Observed| Vec::from_iter(it.events.iter().map(|it| it.0.opcode.name())).join(", ");
    let (difference, subject, expected, actual) = if new.ending == Ending::Undefined {
        words(
            Difference::UndefinedBehaviour,
            "the new code",
            ["defined behaviour", "undefined behaviour"],
        )
    } else if opcodes(&old) != opcodes(&new) {
        words(Difference::Calls, "the calls and the exit", [&opcodes(&old), &opcodes(&new)])
    } else {
        let checks = checks(pair, terms, [&old, &new], &mut surroundings)?;
        let holds = |check: &Check| refines(terms, &check.old, &check.new);
        let way_out = Solver::new(pair.config, pair.cache)
            .satisfy(terms, terms.all(checks.iter().map(holds)));
        (way_out == Answer::Unsatisfiable).then_some(())?;
        let fails = |check: &&Check| terms.evaluate(holds(check), &Model::default()).is_zero();
        let check = checks
            .iter()
            .find(|it| holds(it) == Term::FALSE)
            .or_else(|| checks.iter().find(fails))?;
        let difference =
            if check.new.poison == Term::TRUE { Difference::Poison } else { check.difference };
        (difference, check.subject.clone(), text(terms, &check.old), text(terms, &check.new))
    };
    let inputs = surroundings.inputs(pair);
    Some(Counterexample {
        difference,
        subject,
        inputs,
        expected,
        actual,
        old_values: old.values,
        new_values: new.values,
    })
}

/// `None` if the two pass values in different places, which may or may not matter.
fn checks(
    pair: &Pair,
    terms: &Terms,
    [old, new]: [&Observed; 2],
    surroundings: &mut Surroundings,
) -> Option<Vec<Check>> {
    let mut checks = leftover_checks(terms, [old, new]);
    for (number, ((old, old_memory), (new, new_memory))) in
        (1..).zip(old.events.iter().zip(&new.events))
    {
        (old.note.places == new.note.places).then_some(())?;
        if old.note.callee.as_deref().is_some_and(callees::computes) {
            continue;
        }
        let is_call = old.opcode == Opcode::Call;
        let (difference, moment) = match is_call {
            true => (Difference::Calls, format!("at call {number}")),
            false => (Difference::Value, "at the end".to_owned()),
        };
        let names = is_call.then_some("the callee").into_iter().chain(old.note.places.given());
        let local =
            |address| pair.objects.near(address).filter(|it| it.0.is_local).map(|it| it.0.address);
        let slot = |value: &Value| local(terms.value(value.bits)?.to_u64()?);
        for (name, (old, new)) in names.zip(old.values.iter().zip(&new.values)) {
            // Two stack objects may have changed numbers.
            slot(old).zip(slot(new)).is_none_or(|(old, new)| old == new).then_some(())?;
            checks.push(Check {
                difference,
                subject: format!("{name} {moment}"),
                old: *old,
                new: *new,
            });
        }
        // A callee surely sees only the stack objects that it is given, and its own stack arguments.
        let passed = Vec::from_iter(old.values.iter().filter(|_| is_call).filter_map(slot));
        let areas @ [outgoing, _] = Imported::STACK_POINTERS.map(|it| pair.objects.0[it].address);
        let is_dead = |address: u64| {
            pair.objects.near(address).is_some_and(|it| areas.contains(&it.0.address))
                && !old.note.stack_arguments.contains(&address.wrapping_sub(outgoing))
        };
        // What the old code has not written to its frame may be anything.
        let added =
            new_memory.keys().filter(|&&it| !old_memory.contains_key(&it) && local(it).is_none());
        for &address in old_memory.keys().chain(added).filter(|&&it| {
            old.opcode != Opcode::Trap
                && !is_dead(it)
                && local(it).is_none_or(|it| passed.contains(&it))
        }) {
            let [old, new] = [old_memory, new_memory]
                .map(|memory| byte_at(terms, memory, address, surroundings));
            checks.push(Check {
                difference: Difference::Memory,
                subject: format!("the byte at {address:#x} {moment}"),
                old,
                new,
            });
        }
    }
    Some(checks)
}

/// A pass may delete or replace an unused register, so they count only if both sides leave the same.
fn leftover_checks(terms: &Terms, [old, new]: [&Observed; 2]) -> Vec<Check> {
    if !old.leftovers.iter().map(|it| &it.0).eq(new.leftovers.iter().map(|it| &it.0)) {
        return Vec::new();
    }
    let checks = old.leftovers.iter().zip(&new.leftovers).filter_map(|((name, old), (_, new))| {
        let (subject, (old, new)) = (format!("{name} at the end"), (*old).zip(*new)?);
        let is_alike = terms.width(old.bits) == terms.width(new.bits);
        is_alike.then_some(Check { difference: Difference::Value, subject, old, new })
    });
    checks.collect()
}

fn byte_at(
    terms: &Terms,
    memory: &BTreeMap<u64, Value>,
    address: u64,
    surroundings: &mut Surroundings,
) -> Value {
    let initial = || Val::defined(terms, terms.constant(surroundings.get(Given::Byte(address), 8)));
    memory.get(&address).cloned().unwrap_or_else(initial)
}
