//! One side's run. The two differ in how they read what LLVM leaves open, as the table of verdicts in
//! `docs/mir.md` lists.

use super::attributes::{is_kept, parameter};
use super::memory::{History, constant_byte};
use super::{Ending, MAX_SHOWN, Observed, Surroundings, byte_at, text};
use crate::Named;
use crate::passes::frame::{Accessing, Event, Frame, Value, World};
use crate::passes::{Given, Pair};
use crate::symbolic::either;
use crate::term::{Term, Terms};
use lockstep_ir::llvm::Param;
use lockstep_ir::mir::{AccessNote, EventKind, Imported, InstData, Opcode, Reg, ValueNote};
use lockstep_ir::semantics::{self, Outcome, Val};
use lockstep_ir::{Bits, Domain, Flags, Op, Shape};
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};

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
    history: History,
    has_noalias: bool,
    /// The addresses of the stack objects that no callee can have written, and of those whose lives are over.
    blank: BTreeSet<u64>,
    dead: BTreeSet<u64>,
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
            history: History::default(),
            has_noalias: pair.has_noalias(),
            blank: pair.objects.0.values().filter(|it| it.is_local).map(|it| it.address).collect(),
            dead: BTreeSet::new(),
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
        let unused = imported.leftovers.iter().flatten().flatten();
        let leftovers = unused.filter_map(|&it| Some((names[it].clone()?, frame.values[it])));
        let (events, leftovers) = (self.events, leftovers.collect());
        (ending != Ending::GivenUp).then_some(Observed { events, ending, values, leftovers })
    }

    /// `None` if a truth value is neither 0 nor 1, which LLVM's passes read in different ways.
    fn prepare(&mut self, data: &InstData, frame: &mut Frame) -> Option<()> {
        let reg = match data.opcode {
            Opcode::Branch | Opcode::Op(Op::Select) => data.reg(0),
            Opcode::Op(op) if op.shape() == Shape::Carry => data.reg(2),
            _ => return Some(()),
        };
        // The importer takes bit 0 where the selector does.
        let Imported { function, names, .. } = self.imported;
        let source = &function[function.def(reg)];
        let is_cut =
            names[reg].is_none() && source.op() == Some(Op::Trunc) && function.width(reg) == 1;
        let is_mask = is_cut && function[function.def(source.reg(0))].op() == Some(Op::AssertSExt);
        let (terms, truth) =
            (self.terms, frame.value(if is_cut && !is_mask { source.reg(0) } else { reg }));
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
                terms.number(function.width(reg), self.surroundings.rng.random_range(0..2)),
            ));
        }
        Some(())
    }

    fn end(&mut self, ending: Ending) {
        self.ending.get_or_insert(ending);
    }

    /// The old code may not go through null, touch what lies just outside an object, or break a promise.
    fn address(&mut self, address: Term, how: &Accessing, writes: bool) -> u64 {
        let number = self.terms.value(address).map(|bits| bits.word(0));
        let is_null = self.terms.is_zero(how.root_address) == Term::TRUE || number == Some(0);
        let allows_null =
            || self.pair.signature().is_some_and(|it| it.markers.has("null_pointer_is_valid"));
        let is_null = is_null && !allows_null();
        let mut is_barred = |number| {
            let is_forbidden =
                self.pair.objects.near(number).is_some_and(|(object, is_outside)| {
                    is_outside
                        || self.dead.contains(&object.address)
                        || writes && object.constant.is_some()
                });
            is_null || is_forbidden || !self.history.admits(number, how, writes, self.has_noalias)
        };
        if number.is_none_or(|it| self.is_old && is_barred(it)) {
            self.end(Ending::GivenUp);
        }
        number.unwrap_or(0)
    }

    /// What a byte that this run has not written holds, if the module or the frame says so.
    fn preset(&mut self, address: u64) -> Option<Value> {
        let (terms, (object, is_outside)) = (self.terms, self.pair.objects.near(address)?);
        if self.is_old && self.blank.contains(&object.address) {
            return Some(Val { bits: terms.number(8, 0), poison: Term::TRUE });
        }
        let (layout, constant) =
            (self.imported.function.isa.layout, object.constant.filter(|_| !is_outside)?);
        let byte = constant_byte(layout, constant, address.wrapping_sub(object.address));
        if byte.is_none() {
            self.end(Ending::GivenUp);
        }
        Some(Val::defined(terms, terms.number(8, byte?.into())))
    }

    /// In the old code, an object holds poison at each end of its life.
    fn mark_life(&mut self, slot: u32, starts: bool) {
        let object = &self.pair.objects.0[&format!("%stack.{slot}")];
        let extent = object.address..object.address + object.size.unwrap_or(0);
        self.memory.range_mut(extent).for_each(|(_, byte)| byte.poison = Term::TRUE);
        self.blank.insert(object.address);
        if starts {
            self.dead.remove(&object.address);
        } else {
            self.dead.insert(object.address);
        }
    }

    /// The old code keeps what the IR promises of `param`, whose registers hold `values`.
    fn require(&mut self, param: Option<&Param>, values: &[Term]) {
        let bits = values.first().and_then(|&it| self.terms.value(it));
        if self.is_old
            && !values.is_empty()
            && param.is_some_and(|it| !is_kept(self.pair, it, bits.as_ref()))
        {
            self.end(Ending::GivenUp);
        }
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
        let value = self.received(bits);
        self.require(parameter(self.pair, name), &[value]);
        value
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

    /// The operation's own value is one that its flags allow. In the old code they bar a refutation.
    fn under(&mut self, _: &ValueNote, _: Vec<Term>, value: &Value) -> Value {
        *value
    }

    /// An object that the function does not name is as large as suits it, unless it is at null.
    fn is_outside(&mut self, root: Term, address: Term) -> Term {
        let [root, address] =
            [root, address].map(|it| self.terms.value(it).map(|bits| bits.word(0)));
        let (Some(root), Some(address)) = (root, address) else { return Term::TRUE };
        let object = self.pair.objects.near(root).and_then(|(it, _)| Some((it.address, it.size?)));
        let is_outside = object.is_some_and(|(start, size)| address.wrapping_sub(start) > size);
        self.terms.boolean(is_outside || root == 0 || address == 0)
    }

    /// A pass may derive these flags from the bounds of objects, which a run does not know.
    fn counts_wraps(&self) -> bool {
        self.is_old
    }

    fn joins_offsets(&self) -> bool {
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
    fn read(&mut self, addresses: &[Term], how: &Accessing) -> Vec<Value> {
        let terms = self.terms;
        let read = |&address: &Term| {
            let address = self.address(address, how, false);
            let preset =
                if self.memory.contains_key(&address) { None } else { self.preset(address) };
            let byte =
                preset.unwrap_or_else(|| byte_at(terms, &self.memory, address, self.surroundings));
            match self.is_old {
                true => byte,
                false => {
                    Val::defined(terms, terms.ite(byte.poison, terms.not(byte.bits), byte.bits))
                }
            }
        };
        addresses.iter().map(read).collect()
    }

    fn write(&mut self, bytes: &[(Term, Value)], how: &Accessing) {
        for (address, value) in bytes {
            let address = self.address(*address, how, true);
            self.memory.insert(address, *value);
        }
    }

    fn bulk(&mut self, _: usize, _: Term, _: &AccessNote, _: bool) {}

    fn copies_bytes(&self) -> bool {
        !self.is_old
    }

    fn longest_expansion(&self) -> u64 {
        LONGEST_EXPANSION
    }

    fn event(&mut self, event: Event, results: &[Reg]) -> Vec<Term> {
        match event.note.kind {
            EventKind::Visible => self.blank.clear(),
            EventKind::Lifetime { slot, starts } if self.is_old => {
                self.mark_life(slot, starts);
                return Vec::new();
            }
            EventKind::Lifetime { .. } | EventKind::Marker => return Vec::new(),
        }
        let pair = self.pair;
        if event.opcode == Opcode::Return {
            let values = Vec::from_iter(event.values.iter().map(|it| it.bits));
            self.require(pair.signature().map(|it| &it.result), &values);
        }
        let callee = event.note.callee.as_ref().and_then(|it| pair.module.function_named(&it[1..]));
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
        let answers = Vec::from_iter(results.iter().enumerate().map(answer));
        self.require(callee.map(|it| &pair.module.functions[it].signature.result), &answers);
        answers
    }

    fn settle(&mut self, _: Reg, value: Value, _: Term) -> Value {
        value
    }
}
