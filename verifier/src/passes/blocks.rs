//! One block's run in a proof: first the new function's, then the old one's in the light of it.
//!
//! Each old value that is proved equal to a new one is replaced by it, so that a rewrite is proved
//! where it was made and all that follows it is the same term on both sides. The old code's arbitrary
//! choices copy the new code's; any choice at all is a sound one.

use super::Given;
use super::frame::{Accessing, Event, Frame, Value, World, join, slice};
use super::oracle::{Claim, Finding};
use super::segments::{Promised, Segment, Subject, Write};
use super::shared::Shared;
use super::unknowns::Question;
use super::volatile::Volatile;
use crate::symbolic::by_matching;
use crate::term::Term;
use lockstep_ir::mir::{
    AccessNote, Block, EventKind, Imported, Opcode, Promise, Reg, Unstable, ValueNote,
};
use lockstep_ir::semantics::{self, Outcome, Val};
use lockstep_ir::{Bits, Flags, Op};
use std::collections::BTreeSet;
use std::sync::Arc;

/// How many new values an old one is compared with by samples, and how many of them by proof.
const WINDOW: usize = 256;
const TRIES: usize = 3;
/// Above the longest memory intrinsic that llc makes inline.
const LONGEST_EXPANSION: u64 = 600;

type Application = (Op, Flags, Vec<Value>);

/// What a block did.
#[derive(Default)]
pub(super) struct Trace {
    pub segments: Vec<Segment>,
    /// The values that it computed, in order.
    values: Vec<Value>,
    /// The bits of each frozen value, and of the result.
    freezes: Vec<(Term, Term)>,
    /// The results of each event.
    answers: Vec<Vec<Term>>,
    /// Each operation on floats, with its results, which hold its choice of NaN.
    floats: Vec<(Application, Outcome<Term>)>,
    licensed: Vec<Licensed>,
}

/// An operation with flags that let it give another value than its own.
struct Licensed {
    /// The opcode, and the operands followed by its own value.
    application: (Arc<str>, Vec<Term>),
    licences: BTreeSet<Arc<str>>,
    result: Term,
}

pub(super) struct Runner<'r, 'a> {
    pub shared: &'r mut Shared<'a>,
    imported: &'a Imported,
    /// In the new function.
    block: Block,
    expands: bool,
    /// For the old function's run, the new one's.
    leader: Option<(&'r Frame<'a>, &'r Trace)>,
    /// Where in the leader's values the last match was.
    cursor: usize,
    segment: Segment,
    trace: Trace,
}

impl<'r, 'a> Runner<'r, 'a> {
    pub fn new(
        shared: &'r mut Shared<'a>,
        block: Block,
        expands: bool,
        leader: Option<(&'r Frame<'a>, &'r Trace)>,
    ) -> Self {
        let imported = if leader.is_some() { shared.pair.old } else { shared.pair.new };
        let (segment, trace) = Default::default();
        Runner { shared, imported, block, expands, leader, cursor: 0, segment, trace }
    }

    pub fn finish(mut self) -> Trace {
        self.trace.segments.push(self.segment);
        self.trace
    }

    /// The new value that has the name of an old register, if it is in scope here.
    fn namesake(&self, reg: Reg) -> Option<Value> {
        let (frame, other) = (self.leader?.0, self.shared.namesake(reg)?);
        let home = frame.imported.function.block_of(frame.imported.function.def(other));
        frame.values[other].filter(|_| self.shared.graph.dominates(home, self.block))
    }

    /// The pieces that the legalizer would cut a value into, as lowest bit and width.
    fn pieces(&self, width: u32) -> impl Iterator<Item = (u32, u32)> + use<> {
        let word = self.imported.function.isa.layout.pointer_width;
        (0..width).step_by(word as usize).map(move |low| (low, word.min(width - low)))
    }

    /// The old function's way to freeze `operand`: as the new one froze the same bits, if it did.
    fn frozen(&self, operand: &Value, leader: &Trace) -> Term {
        let terms = self.shared.terms;
        let piece = |(low, width)| {
            let bits = terms.extract(operand.bits, low, width);
            let found = leader.freezes.iter().find_map(|&(given, result)| {
                let fits = |at: &u32| {
                    at + width <= terms.width(given) && terms.extract(given, *at, width) == bits
                };
                [low, 0].into_iter().find(fits).map(|at| terms.extract(result, at, width))
            });
            found.unwrap_or(bits)
        };
        terms.join(self.pieces(terms.width(operand.bits)).map(piece))
    }

    /// A new value whose low bits are proved to be those of `old`, unless that is poison.
    fn counterpart(
        &mut self,
        old: &Value,
        namesake: Option<Value>,
        values: &[Value],
    ) -> Option<Value> {
        let (oracle, terms) = (self.shared.oracle, self.shared.terms);
        let width = terms.width(old.bits);
        let later = (self.cursor..values.len()).take(WINDOW);
        let nearby = later.chain((0..self.cursor).rev().take(WINDOW)).map(|at| (at, values[at]));
        let all = namesake.map(|value| (self.cursor, value)).into_iter().chain(nearby);
        let alike = all.filter(|(_, it)| {
            terms.width(it.bits) >= width && oracle.agree(old.bits, old.poison, it.bits)
        });
        let mut alike = Vec::from_iter(alike.map(|(at, new)| (at, slice(terms, &new, 0, width))));
        alike.sort_by_key(|(_, new)| (new.bits != old.bits, new != old));
        alike.dedup_by_key(|(_, new)| new.bits);
        for (at, new) in alike.into_iter().take(TRIES) {
            let same = terms.or(old.poison, terms.equal(old.bits, new.bits));
            match oracle.prove(&Claim::about(same, old, &new)) {
                Finding::Holds => {
                    self.cursor = at;
                    return Some(new);
                }
                Finding::NotShown => {}
                Finding::TooHard(_) => break,
            }
        }
        None
    }

    fn unify(&mut self, reg: Reg, value: Value, undefined: Term, values: &[Value]) -> Value {
        let (terms, width) = (self.shared.terms, self.imported.function.width(reg));
        let excused = Val { poison: terms.or(value.poison, undefined), ..value };
        let mut new = self.counterpart(&excused, self.namesake(reg), values);
        if new.is_none() && self.pieces(width).count() > 1 {
            let parts = self.pieces(width).map(|(low, width)| {
                let part = slice(terms, &excused, low, width);
                self.counterpart(&part, None, values)
                    .unwrap_or(Val { poison: value.poison, ..part })
            });
            new = Some(join(terms, &parts.collect::<Vec<_>>()));
        }
        let Some(new) = new else { return value };
        let is_no_worse = || {
            let claim = Claim::about(terms.implies(new.poison, excused.poison), &excused, &new);
            self.shared.oracle.prove(&claim) == Finding::Holds
        };
        if !self.shared.strategy.keeps_poison && is_no_worse() {
            new
        } else {
            Val { bits: new.bits, ..value }
        }
    }

    /// The value to keep for a phi at a join. The old code's choices on its edges, which nothing else
    /// uses, are made now if that gives the value of a new phi.
    pub fn joined(&mut self, reg: Reg, mut value: Value) -> Value {
        let Shared { terms, oracle, edge_choices, .. } = &mut *self.shared;
        if let Some((frame, _)) = self.leader.filter(|_| !edge_choices.is_empty()) {
            let mut choices = terms.variables(&[value.bits]);
            choices.retain(|it| edge_choices.remove(it));
            let (terms, oracle, function) = (*terms, *oracle, &frame.imported.function);
            let width = terms.width(value.bits);
            let phis = function.phis(self.block).map(|phi| frame.value(function[phi].defs[0]));
            let all = self.namesake(reg).into_iter().chain(phis).filter(|_| !choices.is_empty());
            let matched = all.filter(|it| terms.width(it.bits) >= width).find_map(|new| {
                let guesses =
                    by_matching(terms, &choices, &[(value.bits, terms.resize(new.bits, width))]);
                let instance = Vec::from_iter(choices.iter().copied().zip(guesses));
                let made = terms.substitute(&[value.bits, value.poison], &instance);
                oracle
                    .agree(made[0], made[1], new.bits)
                    .then(|| Val { bits: made[0], poison: made[1] })
            });
            value = matched.unwrap_or(value);
        }
        self.settle(reg, value, Term::FALSE)
    }

    fn ask(&mut self, question: Question) -> Term {
        self.shared.unknowns.ask(self.shared.terms, question, self.leader.is_some())
    }

    /// The new code's licences give any value. The old code takes that, if it has them all.
    fn licensed(
        &mut self,
        application: (Arc<str>, Vec<Term>),
        note: &ValueNote,
        own: Term,
    ) -> Term {
        let (terms, licences) = (self.shared.terms, note.licences.clone());
        let fits =
            |it: &&Licensed| it.application == application && it.licences.is_subset(&licences);
        let result = match self.leader {
            None => terms.variable(terms.width(own)),
            Some((_, leader)) => {
                let earlier = self.trace.licensed.iter().filter(fits).count();
                leader
                    .licensed
                    .iter()
                    .filter(fits)
                    .take(earlier + 1)
                    .last()
                    .map_or(own, |it| it.result)
            }
        };
        self.trace.licensed.push(Licensed { application, licences, result });
        result
    }

    fn promise(&mut self, subject: Subject, promises: &[Promise], address: Term) {
        let promised = |it: &Promise| Promised { subject, promise: it.clone(), address };
        self.segment.promises.extend(promises.iter().map(promised));
    }

    fn point(&mut self, note: &AccessNote, start: Term) {
        let (terms, Some((name, offset))) = (self.shared.terms, &note.pointee) else { return };
        let base = terms.sub(start, terms.constant(Bits::from_i64(terms.width(start), *offset)));
        // What is plainly true of an object needs no promise.
        if self.leader.is_some() || self.shared.bases.get(&**name) != Some(&base) {
            let promise = Promise { name: Promise::POINTEE.into(), content: name.clone() };
            self.promise(Subject::Pointee, &[promise], base);
        }
    }

    /// What a read or a write says besides its bytes.
    fn note(&mut self, subject: Subject, bytes: Vec<(Term, Value)>, how: &Accessing) {
        let (terms, count) = (self.shared.terms, bytes.len() as u64);
        self.point(how.note, how.start);
        bytes.iter().for_each(|byte| self.promise(subject, &how.note.promises, byte.0));
        // The old code's accesses lie in the object that their pointer is an offset into.
        if self.leader.is_some() && self.shared.counts_wraps && count > 0 {
            let at = |offset| terms.add(how.start, terms.number(terms.width(how.start), offset));
            let outside = (0..=count).map(at).chain(how.chain_start).filter_map(|address| {
                let question = Question::Outside { root: how.root_address, address };
                self.shared.unknowns.asked(&question, true)
            });
            let outside = terms.any(Vec::from_iter(outside));
            self.undefined_if(outside);
        }
        if count > 0 && !how.note.continues {
            self.segment.pointers.extend([how.root_address, how.start]);
        }
        let (writes, end) = (subject == Subject::ByteWritten, self.segment.progress());
        match self.segment.volatile.last_mut() {
            _ if !how.volatile => {}
            Some(last) if how.note.continues => {
                last.bytes.extend(bytes);
                last.end = end;
            }
            _ => {
                self.segment.volatile.push(Volatile { writes, bytes, pieces: how.note.pieces, end })
            }
        }
    }
}

impl World for Runner<'_, '_> {
    fn object(&mut self, name: &str) -> Term {
        self.shared.bases[name]
    }

    fn argument(&mut self, name: &str, width: u32) -> Term {
        let base = self.shared.bases.get(name).copied();
        base.unwrap_or_else(|| self.shared.given(Given::Argument(name.into()), width))
    }

    fn foreign(&mut self, bits: Term) -> Value {
        let Shared { terms, bases, poisons, .. } = &mut *self.shared;
        if bases.values().any(|&base| base == bits) {
            return Val::defined(*terms, bits);
        }
        Val { bits, poison: *poisons.entry(bits).or_insert_with(|| terms.variable(1)) }
    }

    fn choose(&mut self, reg: Reg, operand: Option<&Value>) -> Term {
        let (terms, width) = (self.shared.terms, self.imported.function.width(reg));
        let Some((_, leader)) = self.leader else {
            let choice = self.shared.given(Given::Choice(reg), width);
            self.trace
                .freezes
                .extend(operand.map(|it| (it.bits, terms.ite(it.poison, choice, it.bits))));
            return choice;
        };
        let is_frozen = operand.is_some() || self.imported.frozen.contains(&reg);
        let fits = |it: &Value| {
            terms.width(it.bits) == width && !(is_frozen && self.shared.varies(it.bits))
        };
        match (self.namesake(reg).filter(fits), operand) {
            (Some(new), _) => new.bits,
            (None, Some(operand)) => self.frozen(operand, leader),
            (None, None) => self.shared.open_choice(width, self.block, is_frozen),
        }
    }

    fn undefined_value(&mut self, reg: Reg) -> Value {
        let (bits, unstable) = (self.choose(reg, None), self.imported.unstable.get(&reg));
        if self.leader.is_none() && !self.imported.frozen.contains(&reg) {
            self.shared.varying.insert(bits);
        }
        if unstable == Some(&Unstable::OnEdge) && self.shared.open.contains_key(&bits) {
            self.shared.edge_choices.insert(bits);
        }
        Val { bits, poison: unstable.map_or(Term::FALSE, |_| self.ask(Question::Unstable)) }
    }

    fn under(&mut self, note: &ValueNote, mut operands: Vec<Term>, value: &Value) -> Value {
        let ValueNote { opcode, operands: _, promises, licences } = note;
        let (terms, mut value) = (self.shared.terms, *value);
        operands.push(value.bits);
        for promise in promises {
            let broken =
                self.ask(Question::Broken(promise.clone(), opcode.clone(), operands.clone()));
            value.poison = terms.or(value.poison, broken);
        }
        if !licences.is_empty() {
            value.bits = self.licensed((opcode.clone(), operands), note, value.bits);
        }
        value
    }

    fn is_outside(&mut self, root: Term, address: Term) -> Term {
        let (base, offset) = self.shared.terms.split_offset(address);
        match self.shared.sizes.get(&root).zip(offset.to_u64()) {
            Some((&size, offset)) if base == root && offset <= size => Term::FALSE,
            _ => self.ask(Question::Outside { root, address }),
        }
    }

    fn operate(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Value],
        widths: &[u32],
    ) -> Outcome<Term> {
        let terms = self.shared.terms;
        let evaluate = || semantics::evaluate(terms, op, flags, operands, widths);
        if !op.is_float() {
            return evaluate();
        }
        let key = (op, flags, operands.to_vec());
        let is_next = |(other, outcome): &&(_, Outcome<Term>)| {
            *other == key && terms.width(outcome.results[0].bits) == widths[0]
        };
        let earlier = self.trace.floats.iter().filter(is_next).count();
        let led = self
            .leader
            .and_then(|(_, trace)| trace.floats.iter().filter(is_next).take(earlier + 1).last());
        let outcome = led.map_or_else(evaluate, |(_, outcome)| outcome.clone());
        self.trace.floats.push((key, outcome.clone()));
        outcome
    }

    fn counts_wraps(&self) -> bool {
        self.shared.counts_wraps
    }

    fn joins_offsets(&self) -> bool {
        self.shared.counts_wraps && !self.shared.strategy.splits_offsets
    }

    /// The new code's accesses are shown to lie within the old ones.
    fn wraps_if(&mut self, condition: Term) {
        if self.leader.is_some() {
            self.undefined_if(condition);
        }
    }

    fn undefined_if(&mut self, condition: Term) {
        self.segment.undefined.extend((condition != Term::FALSE).then_some(condition));
    }

    fn broken_if(&mut self, condition: Term) -> bool {
        self.undefined_if(condition);
        true
    }

    fn read(&mut self, addresses: &[Term], how: &Accessing) -> Vec<Value> {
        let site = (self.block, self.trace.segments.len());
        let held = |&it: &Term| (it, self.shared.byte_at(site, &self.segment, it, true));
        let held = Vec::from_iter(addresses.iter().map(held));
        // A volatile read gives anything, but the same on both sides if memory holds the same.
        let read = |(address, byte): &(Term, Value)| {
            if !how.volatile {
                return *byte;
            }
            let earlier = self.segment.volatile.iter().flat_map(|it| &it.bytes);
            let version = earlier.filter(|it| it.0 == *address).count() + 1;
            let fresh = self.shared.initial_byte(site, *address, version);
            Val { poison: self.shared.terms.or(fresh.poison, byte.poison), ..fresh }
        };
        let bytes = held.iter().map(read).collect();
        self.segment.reads.extend(addresses);
        self.note(Subject::ByteRead, held, how);
        bytes
    }

    fn write(&mut self, bytes: &[(Term, Value)], how: &Accessing) {
        for (address, value) in bytes.iter().cloned() {
            let varies = how.note.varies
                && (self.shared.varies(value.bits) || self.shared.is_open(value.bits));
            let is_unstable = if varies { self.ask(Question::Unstable) } else { Term::FALSE };
            self.segment.writes.push(Write { address, value, is_unstable });
        }
        self.note(Subject::ByteWritten, bytes.to_vec(), how);
    }

    fn bulk(&mut self, index: usize, address: Term, note: &AccessNote, is_expanded: bool) {
        let AccessNote { promises, pointee: _, licences, continues: _, pieces: _, varies: _ } =
            note;
        self.promise(Subject::Bulk(index), licences, address);
        if !is_expanded {
            self.promise(Subject::Bulk(index), promises, address);
            self.point(note, address);
        }
    }

    /// LLVM makes loads and stores of `memcpy`, which is right only on this reading.
    fn copies_bytes(&self) -> bool {
        self.expands
    }

    fn longest_expansion(&self) -> u64 {
        if self.expands { LONGEST_EXPANSION } else { 0 }
    }

    fn event(&mut self, event: Event, results: &[Reg]) -> Vec<Term> {
        if let EventKind::Lifetime { slot, .. } = event.note.kind
            && !self.shared.marked_slots.contains(&slot)
        {
            return Vec::new();
        }
        let (terms, function) = (self.shared.terms, &self.imported.function);
        let led = self.leader.and_then(|(_, trace)| trace.answers.get(self.trace.answers.len()));
        let mut answers = Vec::new();
        for (index, &reg) in results.iter().enumerate() {
            let same = led
                .and_then(|it| it.get(index))
                .filter(|&&it| terms.width(it) == function.width(reg));
            self.shared.givens.extend(same.map(|&answer| (Given::Result(reg), answer)));
            answers.push(same.copied().unwrap_or_else(|| terms.variable(function.width(reg))));
        }
        self.segment.event = Some(event);
        self.trace.segments.push(std::mem::take(&mut self.segment));
        self.trace.answers.push(answers.clone());
        answers
    }

    fn settle(&mut self, reg: Reg, value: Value, undefined: Term) -> Value {
        let (function, key) = (&self.imported.function, (value.bits, value.poison));
        let Some((_, leader)) = self.leader else {
            if self.trace.values.last() != Some(&value) {
                self.trace.values.push(value);
            }
            self.shared.new_values.insert(key);
            return value;
        };
        let is_settled = self.imported.names[reg].is_none()
            || !self.shared.is_live[reg]
            || self.shared.new_values.contains(&key)
            || self.shared.terms.value(value.bits).is_some()
            || matches!(
                function[function.def(reg)].opcode,
                Opcode::ImplicitDef | Opcode::Op(Op::AnyExt)
            );
        if is_settled { value } else { self.unify(reg, value, undefined, &leader.values) }
    }
}
