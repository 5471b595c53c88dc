//! The old side's finished run, as the new side consults it. All that is found here is either proved,
//! or is a guess that [`compare`](super::compare) checks.

use super::access::Access;
use super::memory::Span;
use super::oracle::{Claim, Premise};
use super::state::refines;
use super::trace::{Cause, Kind, Moment, Touch, Trace};
use super::{Choices, Value, World};
use crate::symbolic::is_misaligned;
use crate::term::Term;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::ops::Range;

/// How many old terms are tried for one new term.
const TRIES: usize = 4;
/// How far a new access may lie from the old one whose base it takes.
const NEAR: i64 = 4096;

/// Some bytes of an old write of poison, and the new bits that it is taken to have chosen for them.
type Adoption = (Range<u32>, Value);

pub(crate) struct Leader<'a> {
    world: &'a World<'a>,
    pub trace: Trace,
    /// What holds where the region starts.
    start: Premise,
    /// For each count of events: that, and that the old side is defined until the next one.
    premises: RefCell<Vec<Premise>>,
    /// For each gap that those have come to, by its index: what holds before it.
    gaps: RefCell<FxHashMap<usize, Premise>>,
    /// The indices of the events and of the hazards, by how many events come before them.
    events: Vec<Vec<usize>>,
    hazards: Vec<Vec<usize>>,
    /// Those of the touches, by epoch and base.
    touches: FxHashMap<(u32, Term), Vec<usize>>,
    conditions: FxHashSet<Term>,
    /// By the index of the old write.
    adopted: RefCell<FxHashMap<usize, Vec<Adoption>>>,
}

fn by_count(counts: impl Iterator<Item = u32>) -> Vec<Vec<usize>> {
    let mut all = Vec::<Vec<usize>>::new();
    for (index, count) in counts.map(|it| it as usize).enumerate() {
        all.resize(all.len().max(count + 1), Vec::new());
        all[count].push(index);
    }
    all
}

impl<'a> Leader<'a> {
    pub fn new(world: &'a World<'a>, start: Premise, trace: Trace) -> Leader<'a> {
        let mut touches = FxHashMap::<_, Vec<usize>>::default();
        for (index, touch) in trace.touches.iter().enumerate() {
            touches.entry((touch.at.epoch, touch.access.span.base)).or_default().push(index);
        }
        Leader {
            world,
            start,
            premises: RefCell::default(),
            gaps: RefCell::default(),
            events: by_count(trace.events.iter().map(|it| it.at.events)),
            hazards: by_count(trace.hazards.iter().map(|it| it.at.events)),
            touches,
            conditions: trace.conditions.iter().flat_map(|&it| [it, world.terms.not(it)]).collect(),
            adopted: RefCell::default(),
            trace,
        }
    }

    /// What may be assumed of anything that comes after so many events.
    pub fn premise(&self, events: u32) -> Premise {
        let (World { terms, oracle, .. }, mut premises) = (self.world, self.premises.borrow_mut());
        while premises.len() <= events as usize {
            let hazards = self.hazards.get(premises.len()).into_iter().flatten();
            let earlier = premises.last().copied().unwrap_or(self.start);
            premises.push(hazards.fold(earlier, |premise, &index| {
                let hazard = &self.trace.hazards[index];
                if let Cause::Gap(_) = hazard.cause {
                    self.gaps.borrow_mut().insert(index, premise);
                    return premise;
                }
                oracle.assume(premise, terms.not(terms.and(hazard.at.when, hazard.condition)))
            }));
        }
        premises[events as usize]
    }

    /// What may be assumed at the gap with this index. What follows it is not known to be undefined.
    pub fn premise_before(&self, gap: usize) -> Premise {
        let at = self.trace.hazards[gap].at;
        self.premise(at.events);
        self.world.oracle.assume(self.gaps.borrow()[&gap], at.when)
    }

    /// Whether the old side's accesses are aligned, and stay out of what only the new side has. A proof
    /// seldom needs that, and a refutation always does.
    pub fn is_sound(&self) -> Term {
        let World { terms, forbidden, .. } = self.world;
        terms.all(self.trace.touches.iter().map(|Touch { at, access, .. }| {
            let ends = [0, access.span.bytes - 1].map(|it| access.span.address(terms, it));
            let is_local = terms.all(ends.map(|it| self.world.memories.is_local(it)));
            let forbidden = forbidden.borrow();
            let is_inside = forbidden.iter().flat_map(|&(start, size)| {
                ends.map(|it| terms.less(terms.sub(it, start), self.world.word(size as i64)))
            });
            let strays = terms.and(terms.any(is_inside), terms.not(is_local));
            let is_off = is_misaligned(terms, ends[0], access.align.into());
            terms.not(terms.and(at.when, terms.or(strays, is_off)))
        }))
    }

    pub fn premise_at(&self, at: Moment) -> Premise {
        self.world.oracle.assume(self.premise(at.events), at.when)
    }

    /// The old events that so many come before.
    pub fn events_after(&self, count: u32) -> &[usize] {
        self.events.get(count as usize).map_or(&[], Vec::as_slice)
    }

    /// Whether the old side is sure to be undefined after the event with this index, before any other.
    pub fn is_last(&self, event: usize) -> bool {
        let at = self.trace.events[event].at;
        let after = self.hazards.get(at.events as usize + 1).into_iter().flatten();
        after.map(|&it| &self.trace.hazards[it]).any(|it| {
            (it.at.when, it.condition) == (at.when, Term::TRUE) && it.cause == Cause::Undefined
        })
    }

    pub fn touches_of(
        &self,
        epoch: u32,
        base: Term,
    ) -> impl Iterator<Item = (usize, &Touch)> + Clone {
        let indices = self.touches.get(&(epoch, base)).into_iter().flatten();
        indices.map(|&it| (it, &self.trace.touches[it]))
    }

    /// The old events that a new one may stand for.
    pub fn partners(&self, at: Moment, kind: Kind, first: Option<Term>) -> SmallVec<[usize; 2]> {
        let events = &self.trace.events;
        let mut all = SmallVec::<[usize; 2]>::from_slice(self.events_after(at.events));
        all.retain(|it| events[*it].kind == kind && events[*it].at.epoch == at.epoch);
        // A search for a counterexample must lose no partner, and has too many paths to ask about each.
        if self.world.strategy.choices == Choices::Open
            && !all.iter().any(|&it| events[it].at.when == at.when)
        {
            all.retain(|it| self.world.terms.and(events[*it].at.when, at.when) != Term::FALSE);
            return all;
        }
        let is_alike = |it: &usize| events[*it].values.iter().next().map(|it| it.1.bits) == first;
        if all.iter().any(is_alike) && !all.iter().any(|&it| events[it].at.when == at.when) {
            all.retain(|it| is_alike(it));
        }
        let guards = Vec::from_iter(all.iter().map(|&it| events[it].at.when));
        self.world.oracle.meeting(at.when, &guards).into_iter().map(|it| all[it]).collect()
    }

    fn proves(&self, at: Moment, claim: &Claim) -> bool {
        self.world.oracle.proves_quickly(self.premise_at(at), claim)
    }

    /// An old condition that is proved to be the same here, or else `condition`.
    pub fn condition(&self, at: Moment, condition: Term) -> Term {
        let World { terms, oracle, .. } = self.world;
        if self.conditions.contains(&condition) {
            return condition;
        }
        let all = self.trace.conditions.iter().flat_map(|&it| [it, terms.not(it)]);
        let mut likely = oracle.likely_equal(condition, all).into_iter().take(TRIES);
        likely
            .find(|&old| self.proves(at, &Claim::equal(terms, old, condition)))
            .unwrap_or(condition)
    }

    /// The same bytes from the base of an old access, if they are proved to lie near one.
    pub fn span(&self, at: Moment, span: Span) -> Span {
        let World { terms, oracle, .. } = self.world;
        if self.touches.contains_key(&(at.epoch, span.base)) {
            return span;
        }
        let mut bases =
            Vec::from_iter(self.touches.keys().filter(|it| it.0 == at.epoch).map(|it| it.1));
        bases.sort_unstable();
        let near = bases.into_iter().filter_map(|base| {
            let distance = oracle.likely_distance(base, span.base).filter(|it| it.abs() < NEAR)?;
            Some(terms.add(base, self.world.word(distance)))
        });
        let found =
            near.take(TRIES).find(|&old| self.proves(at, &Claim::equal(terms, old, span.base)));
        found.map_or(span, |base| {
            Span::new(terms, Span { base, ..span }.address(terms, 0), span.bytes)
        })
    }

    /// The address of a span, or that of an old access which is proved to be the same.
    pub fn start(&self, at: Moment, span: Span) -> Term {
        let (World { terms, oracle, .. }, address) =
            (self.world, span.address(self.world.terms, 0));
        if self.touches_of(at.epoch, span.base).any(|it| it.1.access.span.offset == span.offset) {
            return address;
        }
        let all = self.trace.touches.iter().filter(|it| it.at.epoch == at.epoch);
        let all = all.map(|it| it.access.span.address(terms, 0));
        let mut likely =
            all.filter(|&it| oracle.likely_distance(it, address) == Some(0)).take(TRIES);
        likely.find(|&old| self.proves(at, &Claim::equal(terms, old, address))).unwrap_or(address)
    }

    /// What memory got from an old write that `value` is proved to refine. Where the old value is
    /// poison, the old side is taken to have chosen these bits.
    pub fn stored(&self, at: Moment, access: &Access, value: Value) -> Option<Value> {
        let (World { terms, memories, strategy, .. }, span) = (self.world, access.span);
        let mut writes =
            Vec::from_iter(self.touches_of(at.epoch, span.base).filter_map(|(index, touch)| {
                let (old, [given, stored]) = (touch.access.span, touch.written?);
                let skipped = u32::try_from(span.above(terms, old.offset)).ok()?;
                (skipped.checked_add(span.bytes)? <= old.bytes).then_some(())?;
                let [given, stored] =
                    [given, stored].map(|it| memories.slice(&it, skipped, span.bytes));
                Some((touch.at.when != at.when, (index, skipped), given, stored))
            }));
        writes.sort_by_key(|&(is_elsewhere, _, given, _)| (is_elsewhere, given.bits != value.bits));
        writes.into_iter().take(TRIES).find_map(|(_, (index, skipped), given, stored)| {
            let (is_plain, ours) = (given == stored, (skipped..skipped + span.bytes, value));
            let agrees =
                |it: &Adoption| *it == ours || it.0.end <= ours.0.start || ours.0.end <= it.0.start;
            let is_free =
                is_plain || self.adopted.borrow().get(&index).into_iter().flatten().all(agrees);
            let claim = Claim::about(refines(terms, &given, &value), &given, &value);
            let holds = claim.holds == Term::TRUE || strategy.sweeps && self.proves(at, &claim);
            (is_free && holds).then(|| {
                if !is_plain {
                    self.adopted.borrow_mut().entry(index).or_default().push(ours);
                }
                stored
            })
        })
    }

    /// The least number, up to `most`, that `index` is proved to be below.
    pub fn bound(&self, at: Moment, index: Term, most: u64) -> u64 {
        let terms = self.world.terms;
        let is_below = |bound: u64| {
            let holds = terms.less(index, terms.number(terms.width(index), bound));
            self.proves(at, &Claim { holds, old: vec![index], new: vec![index] })
        };
        let (mut low, mut high) = (0, most);
        while low + 1 < high {
            let middle = low.midpoint(high).min(4 * low + 8);
            if is_below(middle) { high = middle } else { low = middle }
        }
        high
    }
}
