//! What a language keeps beside the bits of each byte of memory, such as provenance.
//!
//! With a [`Shadow`], a lane of memory is wider than eight bits. Memory only moves lanes about, so the
//! shadow says what an unknown one is, and when one may stand for another.

use super::compare::{Comparison, Subject};
use super::memory::{Memories, Span};
use super::state::refines;
use super::trace::{Cause, Gap, Kind, Moment};
use super::{Name, Side, Value, World};
use crate::term::{Term, Terms};
use lockstep_ir::vector::{pack, unpack};
use std::rc::Rc;

pub(crate) trait Shadow {
    /// How many unknown bits go into a byte. A report shows the lowest eight.
    fn unknown_width(&self) -> u32;

    /// The byte that such bits make. An opaque read has no `memory`.
    fn unknown_byte(&self, terms: &Terms, memory: Option<&Name>, raw: Value) -> Value;

    /// For an old and a new byte.
    fn compare(&self, terms: &Terms, bytes: [Value; 2]) -> Compared;

    /// Whether a new value may stand for an old one, in memory or at an event.
    fn refines(&self, terms: &Terms, values: [Value; 2]) -> Term;

    /// Whether the old side may make a choice in the light of this variable.
    fn may_be_foreseen(&self, variable: Term) -> bool;
}

pub(crate) struct Compared {
    /// The new one must refine the old.
    pub values: [Value; 2],
    /// When that does not settle it, and why.
    pub doubt: (Term, &'static str),
}

impl Memories<'_> {
    /// Before the first read. Only the first call counts.
    pub fn set_shadow(&self, shadow: Rc<dyn Shadow>) {
        self.shadow.get_or_init(|| shadow);
    }

    pub(super) fn unknown_width(&self) -> u32 {
        self.shadow.get().map_or(8, |it| it.unknown_width())
    }

    pub(super) fn with_shadow(&self, memory: Option<&Name>, raw: Value) -> Value {
        let (terms, Some(shadow)) = (self.terms, self.shadow.get()) else { return raw };
        let bytes =
            unpack(terms, &raw).into_iter().map(|it| shadow.unknown_byte(terms, memory, it));
        pack(terms, &Vec::from_iter(bytes))
    }
}

impl World<'_> {
    pub(super) fn refines(&self, values @ [old, new]: [Value; 2]) -> Term {
        match self.memories.shadow.get() {
            Some(shadow) => shadow.refines(self.terms, values),
            None => refines(self.terms, &old, &new),
        }
    }
}

impl Comparison<'_, '_> {
    pub(super) fn shadowed_bytes(
        &mut self,
        shadow: &dyn Shadow,
        (at, kind): (Moment, Option<Kind>),
        (span, values): (Span, [Value; 2]),
    ) {
        let World { terms, memories, .. } = self.world;
        for index in 0..span.bytes {
            let bytes @ [old, new] = values.map(|it| memories.slice(&it, index, 1));
            if old != new {
                let Compared { values, doubt: (doubt, reason) } = shadow.compare(terms, bytes);
                let gap = Subject::Hazard(Cause::Gap(Gap::Doubt(reason.into())));
                self.require(
                    (Side::New, at),
                    gap,
                    terms.not(doubt),
                    [old, new].map(|it| vec![it.bits]),
                );
                let subject = Subject::Memory(kind, span.address(terms, index));
                self.require_refined(at, subject, values, Term::FALSE);
            }
        }
    }
}
