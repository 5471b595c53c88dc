//! Runs both functions on the same numbers, and compares what others can see of them.
//!
//! Where LLVM leaves a meaning open, the old function gets the most freedom that any reading gives it
//! and the new one the least, so a difference is one under every reading. What either may choose in
//! the other's favour is a variable, and a difference counts only if no value of those removes it. A
//! run that such a variable would steer is given up.

use super::frame::{Event, Frame, Value, World, refines};
use super::samples::draw;
use super::{Given, Pair, Seed};
use crate::solver::{Answer, Solver};
use crate::symbolic::show;
use crate::term::{Model, Term, Terms};
use crate::{Counterexample, Difference, Named};
use lockstep_ir::mir::{Imported, InstData, Opcode, Reg};
use lockstep_ir::semantics::{self, Outcome, Val};
use lockstep_ir::{Bits, Domain, Flags, Op, Shape};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeMap;

/// How many runs each seed gets. All but the first change a part of it.
const RUNS: u64 = 12;
const MAX_INSTRUCTIONS: usize = 20_000;
const LONGEST_EXPANSION: u64 = 4096;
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

struct Run<'r, 'a> {
    terms: &'r Terms,
    pair: &'r Pair<'r>,
    imported: &'r Imported,
    is_old: bool,
    surroundings: &'r mut Surroundings<'a>,
    memory: BTreeMap<u64, Value>,
    events: Vec<(Event, BTreeMap<u64, Value>)>,
    ending: Option<Ending>,
}

struct Observed {
    /// Each with the bytes written before it.
    events: Vec<(Event, BTreeMap<u64, Value>)>,
    ending: Ending,
    values: Vec<Named>,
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
        let objects =
            pair.objects.0.iter().filter(|(name, _)| !Imported::STACK_POINTERS.contains(&&***name));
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
    let number = |term| terms.evaluate(term, &Model::default());
    if number(value.poison).is_one() { "poison".into() } else { show(&number(value.bits)) }
}

fn compare(pair: &Pair, terms: &Terms, mut surroundings: Surroundings) -> Option<Counterexample> {
    let old = Run::new(terms, pair, true, &mut surroundings)
        .observe()
        .filter(|it| it.ending == Ending::Finished)?;
    let new = Run::new(terms, pair, false, &mut surroundings).observe()?;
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
    let mut checks = Vec::new();
    for (number, ((old, old_memory), (new, new_memory))) in
        (1..).zip(old.events.iter().zip(&new.events))
    {
        (old.places == new.places).then_some(())?;
        let is_call = old.opcode == Opcode::Call;
        let (difference, moment) = match is_call {
            true => (Difference::Calls, format!("at call {number}")),
            false => (Difference::Value, "at the end".to_owned()),
        };
        let names = is_call
            .then_some("the callee")
            .into_iter()
            .chain(old.places.split([',', ' ']).filter(|it| !it.is_empty()));
        for (name, (old, new)) in names.zip(old.values.iter().zip(&new.values)) {
            checks.push(Check {
                difference,
                subject: format!("{name} {moment}"),
                old: old.clone(),
                new: new.clone(),
            });
        }
        // A callee surely sees only the stack objects that it is given.
        let local =
            |address| pair.objects.near(address).filter(|it| it.0.is_local).map(|it| it.0.address);
        let passed = old
            .values
            .iter()
            .filter(|_| is_call)
            .filter_map(|it| local(terms.value(it.bits)?.to_u64()?));
        let passed = Vec::from_iter(passed);
        let written =
            old_memory.keys().chain(new_memory.keys().filter(|it| !old_memory.contains_key(it)));
        for &address in written.filter(|&&it| {
            old.opcode != Opcode::Trap && local(it).is_none_or(|it| passed.contains(&it))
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

fn byte_at(
    terms: &Terms,
    memory: &BTreeMap<u64, Value>,
    address: u64,
    surroundings: &mut Surroundings,
) -> Value {
    let initial = || Val::defined(terms, terms.constant(surroundings.get(Given::Byte(address), 8)));
    memory.get(&address).cloned().unwrap_or_else(initial)
}

impl<'r, 'a> Run<'r, 'a> {
    fn new(
        terms: &'r Terms,
        pair: &'r Pair,
        is_old: bool,
        surroundings: &'r mut Surroundings<'a>,
    ) -> Self {
        let imported = if is_old { pair.old } else { pair.new };
        Run {
            terms,
            pair,
            imported,
            is_old,
            surroundings,
            memory: BTreeMap::new(),
            events: Vec::new(),
            ending: None,
        }
    }

    fn observe(mut self) -> Option<Observed> {
        let (terms, imported @ Imported { function, names, labels, .. }) =
            (self.terms, self.imported);
        let (mut frame, mut block, mut fuel) =
            (Frame::new(terms, imported), function.entry(), MAX_INSTRUCTIONS);
        let ending = 'run: loop {
            let mut edges = Vec::new();
            for inst in
                function.insts(block).skip_while(|&inst| function[inst].opcode == Opcode::Phi)
            {
                fuel = fuel.checked_sub(1)?;
                self.prepare(&function[inst], &mut frame)?;
                edges = frame.step(inst, &mut self);
                if let Some(ending) = self.ending {
                    break 'run ending;
                }
            }
            let (from, to) = (labels[block], edges.iter().find(|edge| edge.0 == Term::TRUE)?.1);
            let values = Vec::from_iter(
                function.phis(to).map(|phi| (function[phi].defs[0], frame.incoming(phi, from))),
            );
            values.into_iter().for_each(|(reg, value)| frame.values[reg] = Some(value));
            block = to;
        };
        let named = |(reg, value): (Reg, &Option<Value>)| {
            let name = names[reg].as_deref().filter(|name| name.starts_with('%'))?;
            Some(Named { name: name.into(), value: text(terms, value.as_ref()?) })
        };
        let values = frame.values.iter().filter_map(named).take(MAX_SHOWN).collect();
        (ending != Ending::GivenUp).then_some(Observed { events: self.events, ending, values })
    }

    /// `None` if a truth value is neither 0 nor 1, which targets read in different ways.
    fn prepare(&mut self, data: &InstData, frame: &mut Frame) -> Option<()> {
        let reg = match data.opcode {
            Opcode::Branch | Opcode::Op(Op::Select) => data.reg(0),
            Opcode::Op(op) if op.shape() == Shape::Carry => data.reg(2),
            _ => return Some(()),
        };
        let (terms, truth) = (self.terms, frame.value(reg));
        let width = terms.width(truth.bits);
        if truth.poison != Term::TRUE {
            return (width == 1
                || terms.is_zero(terms.extract(truth.bits, 1, width - 1)) == Term::TRUE)
                .then_some(());
        }
        // On the mildest reading, a branch on poison goes either way.
        if !self.is_old && data.opcode == Opcode::Branch {
            frame.values[reg] = Some(Val::defined(
                terms,
                terms.number(width, self.surroundings.rng.random_range(0..2)),
            ));
        }
        Some(())
    }

    fn end(&mut self, ending: Ending) {
        self.ending.get_or_insert(ending);
    }

    /// The old code may not touch what lies just outside an object.
    fn address(&mut self, address: Term) -> u64 {
        let number = self.terms.value(address).map(|bits| bits.word(0));
        if number.is_none_or(|it| self.is_old && self.pair.objects.near(it).is_some_and(|it| it.1))
        {
            self.end(Ending::GivenUp);
        }
        number.unwrap_or(0)
    }

    /// Nothing from outside points into the frame.
    fn received(&mut self, bits: Bits) -> Term {
        if self.pair.objects.near(bits.word(0)).is_some_and(|it| it.0.is_local) {
            self.end(Ending::GivenUp);
        }
        self.terms.constant(bits)
    }
}

impl World for Run<'_, '_> {
    fn object(&mut self, name: &str) -> Term {
        self.terms.number(
            self.imported.function.isa.layout.pointer_width,
            self.pair.objects.0[name].address,
        )
    }

    fn argument(&mut self, name: &str, width: u32) -> Term {
        if Imported::STACK_POINTERS.contains(&name) {
            return self.object(name);
        }
        let bits = self.surroundings.get(Given::Argument(name.into()), width);
        self.received(bits)
    }

    fn foreign(&mut self, bits: Term) -> Value {
        Val { bits, poison: Term::FALSE }
    }

    fn choose(&mut self, reg: Reg, _: Option<&Value>) -> Term {
        let width = self.imported.function.width(reg);
        match self.is_old {
            true => self.terms.variable(width),
            false => self.terms.constant(self.surroundings.fresh(&Given::Choice(reg), width)),
        }
    }

    fn undefined_value(&mut self, reg: Reg) -> Value {
        Val { bits: self.choose(reg, None), poison: self.terms.boolean(self.is_old) }
    }

    /// In the new code only a broken flag makes poison. A shift that is too long, a division by zero
    /// and the like give whatever suits.
    fn operate(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Value],
        widths: &[u32],
    ) -> Outcome<Term> {
        let terms = self.terms;
        let mut outcome = semantics::evaluate(terms, op, flags, operands, widths);
        if !self.is_old && terms.or(outcome.results[0].poison, outcome.undefined) != Term::FALSE {
            let clean = Vec::from_iter(operands.iter().map(|it| Val::defined(terms, it.bits)));
            let plain = semantics::evaluate(terms, op, Flags::empty(), &clean, widths);
            let is_open = terms.or(
                plain.results[0].poison,
                std::mem::replace(&mut outcome.undefined, Term::FALSE),
            );
            for (result, &width) in outcome.results.iter_mut().zip(widths) {
                *result = super::frame::either(
                    terms,
                    is_open,
                    &Val::defined(terms, terms.variable(width)),
                    result,
                );
            }
        }
        outcome
    }

    fn undefined_if(&mut self, condition: Term) {
        match condition {
            Term::FALSE => {}
            Term::TRUE => self.end(Ending::Undefined),
            _ => self.end(Ending::GivenUp),
        }
    }

    fn broken_if(&mut self, condition: Term) -> bool {
        if self.is_old {
            self.undefined_if(condition);
        }
        self.is_old
    }

    /// In the new code, memory holds no poison.
    fn read(&mut self, addresses: &[Term], _: bool) -> Vec<Value> {
        let terms = self.terms;
        let read = |&address: &Term| {
            let address = self.address(address);
            let byte = byte_at(terms, &self.memory, address, self.surroundings);
            match self.is_old {
                true => byte,
                false => {
                    Val::defined(terms, terms.ite(byte.poison, terms.not(byte.bits), byte.bits))
                }
            }
        };
        addresses.iter().map(read).collect()
    }

    fn write(&mut self, bytes: &[(Term, Value)], _: bool) {
        for (address, value) in bytes {
            let address = self.address(*address);
            self.memory.insert(address, value.clone());
        }
    }

    fn longest_expansion(&self) -> u64 {
        LONGEST_EXPANSION
    }

    fn event(&mut self, event: Event, results: &[Reg]) -> Vec<Term> {
        match event.opcode {
            Opcode::Call if self.events.len() < MAX_SHOWN => {}
            Opcode::Return | Opcode::Trap => self.end(Ending::Finished),
            _ => self.end(Ending::GivenUp),
        }
        let (number, imported) = (self.events.len(), self.imported);
        self.events.push((event, self.memory.clone()));
        if self.is_old {
            let name = |reg: Reg| imported.names[reg].as_deref().unwrap_or_default().to_owned();
            let answer = |&it: &Reg| {
                (name(it), self.surroundings.fresh(&Given::Result(it), imported.function.width(it)))
            };
            let answers = results.iter().map(answer).collect();
            self.surroundings.answers.push(answers);
        }
        let answer = |(index, &reg): (usize, &Reg)| {
            let (known, width) = (
                self.surroundings.answers.get(number).and_then(|it| it.get(index)),
                imported.function.width(reg),
            );
            self.received(known.map_or(Bits::zero(width), |it| it.1.resize(width)))
        };
        results.iter().enumerate().map(answer).collect()
    }

    fn settle(&mut self, _: Reg, value: Value, _: Term) -> Value {
        value
    }
}
