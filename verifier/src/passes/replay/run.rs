//! One side's run. The two differ in how they read what LLVM leaves open, as the table of verdicts in
//! `docs/mir.md` lists.

use super::{Ending, MAX_SHOWN, Observed, Surroundings, byte_at, text};
use crate::Named;
use crate::passes::frame::{Event, Frame, Value, World};
use crate::passes::{Given, Pair};
use crate::symbolic::either;
use crate::term::{Term, Terms};
use lockstep_ir::mir::{Imported, InstData, Opcode, Reg};
use lockstep_ir::semantics::{self, Outcome, Val};
use lockstep_ir::{Bits, Domain, Flags, Op, Shape};
use rand::RngExt;
use std::collections::BTreeMap;

const MAX_INSTRUCTIONS: usize = 20_000;
const LONGEST_EXPANSION: u64 = 4096;
const MAX_CALLS: usize = 200;

pub(super) struct Run<'r, 'a> {
    terms: &'r Terms,
    pair: &'r Pair<'r>,
    imported: &'r Imported,
    is_old: bool,
    surroundings: &'r mut Surroundings<'a>,
    memory: BTreeMap<u64, Value>,
    events: Vec<(Event, BTreeMap<u64, Value>)>,
    ending: Option<Ending>,
}

impl<'r, 'a> Run<'r, 'a> {
    pub fn new(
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

    pub fn observe(mut self) -> Option<Observed> {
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
                *result =
                    either(terms, is_open, &Val::defined(terms, terms.variable(width)), result);
            }
        }
        outcome
    }

    /// A pass may derive these flags from the bounds of objects, which a run does not know.
    fn counts_wraps(&self) -> bool {
        false
    }

    fn wraps_if(&mut self, _: Term) {}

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
            Opcode::Call if self.events.len() < MAX_CALLS => {}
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
