//! A segment is a block's instructions up to an event or its end. Both functions start it with the
//! same unknown memory, and must end it with the same.

use super::frame::{Event, Value, refines};
use super::oracle::Claim;
use crate::term::{Term, Terms};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(super) struct Segment {
    pub writes: Vec<Write>,
    pub reads: Vec<Term>,
    /// For each volatile access, the address of each byte, and what it writes there.
    pub volatile: Vec<Vec<(Term, Option<Term>)>>,
    pub undefined: Vec<Term>,
    pub event: Option<Event>,
}

pub(super) struct Write {
    pub address: Term,
    pub value: Value,
    /// What memory gets, which is arbitrary if `value` is poison.
    pub byte: Term,
}

/// What was not shown, and what would show it.
pub(super) type Demand = (&'static str, Claim);

const OPERAND: &str = "an argument or a result was not shown to be the same";
const MEMORY: &str = "memory was not shown to be the same";
const VOLATILE: &str = "the volatile accesses were not shown to be the same";
const ACCESS: &str = "an access was not shown to lie within the old ones";
const DEFINED: &str = "the new code was not shown to be defined";
pub(super) const EVENTS: &str = "the two sides do not make the same calls in the same blocks";

impl Segment {
    /// The byte at `address`, if memory held `initial` there. `is_same` compares two addresses.
    pub fn byte_at(
        &self,
        terms: &Terms,
        address: Term,
        initial: Term,
        is_same: impl Fn(Term, Term) -> Term,
    ) -> Term {
        let exact = self.writes.iter().rposition(|write| write.address == address);
        let (start, bottom) = exact.map_or((0, initial), |at| (at + 1, self.writes[at].byte));
        let cover =
            |below, write: &Write| terms.ite(is_same(address, write.address), write.byte, below);
        self.writes[start..].iter().fold(bottom, cover)
    }

    fn written(&self) -> impl Iterator<Item = Term> + '_ {
        self.writes.iter().map(|write| write.address)
    }

    /// What it takes for `new` to refine this segment, where this one is defined. `finally` gives the
    /// byte that a segment leaves at an address.
    pub fn demands(
        &self,
        terms: &Terms,
        new: &Segment,
        mut finally: impl FnMut(&Segment, Term) -> Term,
    ) -> Result<Vec<Demand>, &'static str> {
        let mut demands = self.event_demands(terms, new)?;
        demands.extend(self.volatile_demands(terms, new).ok_or(VOLATILE)?);
        if self.written().eq(new.written()) {
            let pairs = self.writes.iter().zip(&new.writes);
            demands
                .extend(pairs.map(|(old, new)| (MEMORY, Claim::equal(terms, old.byte, new.byte))));
        } else {
            let mut seen = FxHashSet::default();
            for address in self.written().chain(new.written()).filter(|&it| seen.insert(it)) {
                demands.push((
                    MEMORY,
                    Claim::equal(terms, finally(self, address), finally(new, address)),
                ));
            }
        }
        demands.extend(within(terms, new.written(), self.written().collect()));
        demands.extend(within(
            terms,
            new.reads.iter().copied(),
            self.written().chain(self.reads.iter().copied()).collect(),
        ));
        let excused: FxHashSet<&Term> = self.undefined.iter().collect();
        for &undefined in new.undefined.iter().filter(|it| !excused.contains(it)) {
            demands.push((
                DEFINED,
                Claim { holds: terms.not(undefined), old: Vec::new(), new: vec![undefined] },
            ));
        }
        Ok(demands)
    }

    fn event_demands(&self, terms: &Terms, new: &Segment) -> Result<Vec<Demand>, &'static str> {
        match (&self.event, &new.event) {
            (None, None) => Ok(Vec::new()),
            (Some(old), Some(new)) if old.opcode == new.opcode && old.places == new.places => {
                let demand =
                    |(old, new)| (OPERAND, Claim::about(refines(terms, old, new), old, new));
                Ok(old.values.iter().zip(&new.values).map(demand).collect())
            }
            _ => Err(EVENTS),
        }
    }

    /// An access may be split, as the legalizer must where the target has none so wide.
    fn volatile_demands(&self, terms: &Terms, new: &Segment) -> Option<Vec<Demand>> {
        let (mut parts, mut demands) = (new.volatile.iter(), Vec::new());
        for whole in &self.volatile {
            let mut bytes = Vec::new();
            while bytes.len() < whole.len() {
                bytes.extend(parts.next()?);
            }
            (bytes.len() == whole.len()).then_some(())?;
            for &(address, old) in whole {
                match (old, bytes.iter().find(|byte: &&(Term, _)| byte.0 == address)?.1) {
                    (Some(old), Some(new)) => {
                        demands.push((VOLATILE, Claim::equal(terms, old, new)))
                    }
                    (None, None) => {}
                    _ => return None,
                }
            }
        }
        parts.next().is_none().then_some(demands)
    }
}

fn within(terms: &Terms, new: impl Iterator<Item = Term>, old: Vec<Term>) -> Vec<Demand> {
    let mut known: FxHashSet<Term> = old.iter().copied().collect();
    let demand = |address| {
        let holds = terms.any(old.iter().map(|&other| terms.equal(address, other)));
        (ACCESS, Claim { holds, old: old.clone(), new: vec![address] })
    };
    new.filter(|&address| known.insert(address)).map(demand).collect()
}
