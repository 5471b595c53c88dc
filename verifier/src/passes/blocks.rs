//! One block's run in a proof: first the new function's, then the old one's in the light of it.
//!
//! Each old value that is proved equal to a new one is replaced by it, so that a rewrite is proved
//! where it was made and all that follows it is the same term on both sides. The old code's arbitrary
//! choices copy the new code's; any choice at all is a sound one.

use super::Given;
use super::frame::{Event, Frame, Value, World, join, slice};
use super::oracle::{Claim, Finding};
use super::segments::{Segment, Write};
use super::shared::Shared;
use crate::term::Term;
use lockstep_ir::mir::{Block, Imported, Opcode, Reg};
use lockstep_ir::semantics::{self, Outcome, Val};
use lockstep_ir::{Flags, Op};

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
        frame.values[other].clone().filter(|_| self.shared.graph.dominates(home, self.block))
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
        let nearby =
            later.chain((0..self.cursor).rev().take(WINDOW)).map(|at| (at, values[at].clone()));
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

    fn leading_segment(&self) -> Option<&'r Segment> {
        self.leader?.1.segments.get(self.trace.segments.len())
    }

    fn stored(&mut self, address: Term, value: &Value) -> Term {
        let terms = self.shared.terms;
        if value.poison == Term::FALSE {
            return value.bits;
        }
        if self.leader.is_none() {
            return terms.ite(value.poison, terms.variable(8), value.bits);
        }
        let is_there = |write: &&Write| write.address == address;
        let earlier = self.segment.writes.iter().filter(is_there).count();
        match self.leading_segment().and_then(|it| it.writes.iter().filter(is_there).nth(earlier)) {
            Some(write) if write.value == *value => write.byte,
            Some(write) => terms.ite(value.poison, write.byte, value.bits),
            None => value.bits,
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
        match (self.namesake(reg).filter(|it| terms.width(it.bits) == width), operand) {
            (Some(new), _) => new.bits,
            (None, Some(operand)) => self.frozen(operand, leader),
            (None, None) => self.shared.open_choice(width, self.block),
        }
    }

    fn undefined_value(&mut self, reg: Reg) -> Value {
        let poison =
            if self.shared.strategy.undefined_is_poison { Term::TRUE } else { Term::FALSE };
        Val { bits: self.choose(reg, None), poison }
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

    fn read(&mut self, addresses: &[Term], volatile: bool) -> Vec<Value> {
        let site = (self.block, self.trace.segments.len());
        let mut bytes = Vec::new();
        for &address in addresses {
            let bits = if volatile {
                let earlier =
                    self.segment.volatile.iter().flatten().filter(|it| it.0 == address).count();
                self.shared.initial_byte(site, address, earlier + 1)
            } else {
                self.shared.byte_at(site, &self.segment, address)
            };
            bytes.push(Val { bits, poison: Term::FALSE });
        }
        self.segment.reads.extend(addresses);
        self.segment
            .volatile
            .extend(volatile.then(|| addresses.iter().map(|&it| (it, None)).collect()));
        bytes
    }

    fn write(&mut self, bytes: &[(Term, Value)], volatile: bool) {
        let first = self.segment.writes.len();
        for (address, value) in bytes {
            let byte = self.stored(*address, value);
            self.segment.writes.push(Write { address: *address, value: value.clone(), byte });
        }
        let written = self.segment.writes[first..].iter().map(|it| (it.address, Some(it.byte)));
        self.segment.volatile.extend(volatile.then(|| written.collect()));
    }

    fn longest_expansion(&self) -> u64 {
        if self.expands { LONGEST_EXPANSION } else { 0 }
    }

    fn event(&mut self, event: Event, results: &[Reg]) -> Vec<Term> {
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
                self.trace.values.push(value.clone());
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
