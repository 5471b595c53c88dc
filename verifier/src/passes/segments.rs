//! A segment is a block's instructions up to an event or its end. Both functions start it with the
//! same unknown memory, and must end it with the same.

use super::frame::{Event, Value, refines};
use super::oracle::Claim;
use super::volatile::{Stage, Volatile, pair_up};
use crate::symbolic::either;
use crate::term::{Term, Terms};
use lockstep_ir::mir::{EventKind, Promise};
use lockstep_ir::semantics::Val;
use rustc_hash::FxHashSet;
use std::borrow::Cow;

#[derive(Default)]
pub(super) struct Segment {
    pub writes: Vec<Write>,
    pub reads: Vec<Term>,
    pub volatile: Vec<Volatile>,
    pub promises: Vec<Promised>,
    pub undefined: Vec<Term>,
    /// The pointers that it accesses memory through.
    pub pointers: Vec<Term>,
    pub event: Option<Event>,
}

pub(super) struct Write {
    pub address: Term,
    pub value: Value,
    /// Whether the value is undefined in such a way that reading it back may act as poison.
    pub is_unstable: Term,
}

/// How many of each a segment has so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    writes: usize,
    reads: usize,
    pub undefined: usize,
}

/// What an access promises of an address.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Promised {
    pub subject: Subject,
    pub promise: Promise,
    pub address: Term,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    ByteRead,
    ByteWritten,
    /// All that a memory intrinsic touches through this operand.
    Bulk(usize),
    /// The address is that of the object or IR value which is the promise's content.
    Pointee,
}

/// What was not shown, and what would show it.
pub(super) type Demand = (Cow<'static, str>, Claim);

pub(super) fn refinement(terms: &Terms, reason: &'static str, old: &Value, new: &Value) -> Demand {
    (reason.into(), Claim::about(refines(terms, old, new), old, new))
}

const OPERAND: &str = "an argument or a result was not shown to be the same";
const MEMORY: &str = "memory was not shown to be the same";
const CONVENTION: &str =
    "a call's register mask, call frame, opcode or implicit operands have changed";
const MARKERS: &str =
    "the two sides do not have the same lifetime markers and unused physical registers";
const ACCESS: &str = "an access was not shown to lie within the old ones";
const DEFINED: &str = "the new code was not shown to be defined";
const EVENTS: &str = "the two sides do not make the same calls in the same blocks";

impl Segment {
    pub fn progress(&self) -> Progress {
        Progress {
            writes: self.writes.len(),
            reads: self.reads.len(),
            undefined: self.undefined.len(),
        }
    }

    /// The byte at `address`, if memory held `initial` there. `is_same` compares two addresses, and
    /// `is_read` says that the byte goes to a register.
    pub fn byte_at(
        &self,
        terms: &Terms,
        (address, initial): (Term, Value),
        is_read: bool,
        is_same: impl Fn(Term, Term) -> Term,
    ) -> Value {
        let value = |Write { value, is_unstable, .. }: &Write| match is_read {
            true => Val { poison: terms.or(value.poison, *is_unstable), ..*value },
            false => *value,
        };
        let exact = self.writes.iter().rposition(|write| write.address == address);
        let (start, bottom) = exact.map_or((0, initial), |at| (at + 1, value(&self.writes[at])));
        let cover = |below, write: &Write| {
            either(terms, is_same(address, write.address), &value(write), &below)
        };
        self.writes[start..].iter().fold(bottom, cover)
    }

    fn written(&self) -> impl Iterator<Item = Term> + '_ {
        self.writes.iter().map(|write| write.address)
    }

    /// What it takes for `new` to refine this segment, in stages: each may take this one to be defined up
    /// to a point. `finally` gives the byte that a segment leaves at an address.
    pub fn demands(
        &self,
        terms: &Terms,
        new: &Segment,
        mut finally: impl FnMut(&Segment, Term) -> Value,
    ) -> Result<Vec<(Progress, Vec<Demand>)>, &'static str> {
        let mut demands = self.event_demands(terms, new)?;
        let mut stages = pair_up(terms, &self.volatile, &new.volatile)?;
        demands.extend(self.promise_demands(terms, new));
        if self.written().eq(new.written()) {
            let pairs = self.writes.iter().zip(&new.writes);
            demands
                .extend(pairs.map(|(old, new)| refinement(terms, MEMORY, &old.value, &new.value)));
        } else {
            let mut seen = FxHashSet::default();
            for address in self.written().chain(new.written()).filter(|&it| seen.insert(it)) {
                demands.push(refinement(
                    terms,
                    MEMORY,
                    &finally(self, address),
                    &finally(new, address),
                ));
            }
        }
        stages.push(([self.progress(), new.progress()], demands));
        let mut start = Progress::default();
        let complete = |([known, end], mut demands): Stage| {
            let part = [std::mem::replace(&mut start, end), end];
            demands.extend(self.safety_demands(terms, known, new, part));
            (known, demands)
        };
        Ok(stages.into_iter().map(complete).collect())
    }

    /// What it takes for a part of `new` to be defined, if this segment is as far as `known`.
    fn safety_demands(
        &self,
        terms: &Terms,
        known: Progress,
        new: &Segment,
        [start, end]: [Progress; 2],
    ) -> Vec<Demand> {
        let written = self.written().take(known.writes);
        let touched =
            self.written().take(known.writes).chain(self.reads[..known.reads].iter().copied());
        let writes = new.writes[start.writes..end.writes].iter().map(|it| it.address);
        let mut demands = within(terms, writes, written.collect());
        let reads = new.reads[start.reads..end.reads].iter().copied();
        demands.extend(within(terms, reads, touched.collect()));
        let excused: FxHashSet<&Term> = self.undefined[..known.undefined].iter().collect();
        for &undefined in &new.undefined[start.undefined..end.undefined] {
            if !excused.contains(&undefined) {
                demands.push((
                    DEFINED.into(),
                    Claim { holds: terms.not(undefined), old: Vec::new(), new: vec![undefined] },
                ));
            }
        }
        demands
    }

    fn event_demands(&self, terms: &Terms, new: &Segment) -> Result<Vec<Demand>, &'static str> {
        match (&self.event, &new.event) {
            (None, None) => Ok(Vec::new()),
            (Some(old), Some(new))
                if (old.opcode, &old.note.places, old.note.kind)
                    == (new.opcode, &new.note.places, new.note.kind) =>
            {
                if old.note.convention != new.note.convention {
                    return Err(CONVENTION);
                }
                let pairs = old.values.iter().zip(&new.values);
                Ok(pairs.map(|(old, new)| refinement(terms, OPERAND, old, new)).collect())
            }
            _ if self.ends_in_marker() || new.ends_in_marker() => Err(MARKERS),
            _ => Err(EVENTS),
        }
    }

    fn ends_in_marker(&self) -> bool {
        self.event.as_ref().is_some_and(|it| it.note.kind != EventKind::Visible)
    }

    /// The new code may promise of an address only what the old code does.
    fn promise_demands(&self, terms: &Terms, new: &Segment) -> Vec<Demand> {
        let mut known: FxHashSet<&Promised> = self.promises.iter().collect();
        let demand = |Promised { subject, promise, address }: &Promised| {
            let alike =
                self.promises.iter().filter(|it| (it.subject, &it.promise) == (*subject, promise));
            let old = Vec::from_iter(alike.map(|it| it.address));
            let holds = terms.any(old.iter().map(|&other| terms.equal(*address, other)));
            let reason =
                format!("a new `{}` on a memory access was not shown to hold", promise.name);
            (reason.into(), Claim { holds, old, new: vec![*address] })
        };
        new.promises.iter().filter(|&it| known.insert(it)).map(demand).collect()
    }
}

fn within(terms: &Terms, new: impl Iterator<Item = Term>, old: Vec<Term>) -> Vec<Demand> {
    let mut known: FxHashSet<Term> = old.iter().copied().collect();
    let demand = |address| {
        let holds = terms.any(old.iter().map(|&other| terms.equal(address, other)));
        (ACCESS.into(), Claim { holds, old: old.clone(), new: vec![address] })
    };
    new.filter(|&address| known.insert(address)).map(demand).collect()
}
