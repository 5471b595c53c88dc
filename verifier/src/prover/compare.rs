//! What it takes for the new side's trace to refine the old side's.

use super::access::Mode;
use super::leader::Leader;
use super::memory::Span;
use super::oracle::{Claim, Premise};
use super::trace::{Cause, Event, Gap, Hazard, Kind, Moment, Site, Touch, Trace, View};
use super::{Cell, Memory, Side, Value, World};
use crate::symbolic::is_misaligned;
use crate::term::Term;
use lockstep_ir::semantics::Val;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;

/// What a check is about.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    /// The new side is defined, and keeps to its platform.
    Hazard(Cause),
    /// The old side stays within the model.
    OldGap(Gap),
    /// An access is to bytes that the old side accesses in the same way.
    Access {
        writes: bool,
    },
    Alignment,
    Promise(u32),
    /// The new side makes an old event.
    Event(Kind),
    Strength(Kind),
    Operand(Kind, Cell),
    /// The bytes at this address are the same, at an event or at a cut.
    Memory(Option<Kind>, Term),
    /// The new side comes to a cut when the old one does.
    Arrival,
}

/// Something that must hold wherever its premise does.
pub(crate) struct Check {
    pub subject: Subject,
    /// The instruction that it is about.
    pub site: (Side, Site),
    pub premise: Premise,
    pub claim: Claim,
    /// The old value and the new, if it compares two.
    pub values: Option<[Value; 2]>,
}

pub(super) struct Comparison<'c, 'a> {
    pub world: &'a World<'a>,
    pub old: &'c Leader<'a>,
    pub checks: &'c mut Vec<Check>,
}

/// Adds the checks that are not plainly true.
pub(crate) fn compare<'a>(
    world: &'a World<'a>,
    old: &Leader<'a>,
    new: &Trace,
    checks: &mut Vec<Check>,
) {
    let mut comparison = Comparison { world, old, checks };
    comparison.hazards(new);
    new.touches.iter().for_each(|touch| comparison.touch(touch));
    comparison.events(new);
    comparison.updates(new);
}

impl Comparison<'_, '_> {
    /// `holds` must be true on the path of `at`. `terms` are old ones that it may share nodes with.
    pub fn require(
        &mut self,
        (side, at): (Side, Moment),
        subject: Subject,
        holds: Term,
        terms: [Vec<Term>; 2],
    ) {
        if self.world.terms.implies(at.when, holds) != Term::TRUE {
            let ([old, new], premise) = (terms, self.old.premise_at(at));
            let claim = Claim { holds, old, new };
            self.checks.push(Check {
                subject,
                site: (side, at.site),
                premise,
                claim,
                values: None,
            });
        }
    }

    pub fn require_refined(
        &mut self,
        at: Moment,
        subject: Subject,
        values: [Value; 2],
        excuse: Term,
    ) {
        let (terms, count) = (self.world.terms, self.checks.len());
        let holds = terms.or(excuse, self.world.refines(values));
        self.require((Side::New, at), subject, holds, values.map(|it| vec![it.bits, it.poison]));
        self.checks[count..].iter_mut().for_each(|check| check.values = Some(values));
    }

    fn hazards(&mut self, new: &Trace) {
        let (terms, old) = (self.world.terms, &self.old.trace.hazards);
        for (index, hazard) in old.iter().enumerate() {
            if let Cause::Gap(gap) = &hazard.cause {
                let (subject, count) = (Subject::OldGap(gap.clone()), self.checks.len());
                let holds = terms.not(hazard.condition);
                self.require((Side::Old, hazard.at), subject, holds, Default::default());
                self.checks[count..]
                    .iter_mut()
                    .for_each(|it| it.premise = self.old.premise_before(index));
            }
        }
        let old = old.iter().filter(|it| !matches!(it.cause, Cause::Gap(_)));
        let old = FxHashSet::from_iter(old.map(|it| (it.at.when, it.at.events, it.condition)));
        // For each thing that the old side rules out on a path, after how many events it first does.
        let excluded = LazyCell::new(|| {
            let mut all = FxHashMap::<_, u32>::default();
            for &(when, events, condition) in &old {
                for factor in terms.factors(terms.not(condition)) {
                    let first = all.entry((when, factor)).or_insert(events);
                    *first = events.min(*first);
                }
            }
            all
        });
        for hazard @ &Hazard { at: Moment { when, events, .. }, condition, .. } in &new.hazards {
            let is_excluded =
                |&it: &Term| (*excluded).get(&(when, it)).is_some_and(|&it| it <= events);
            if old.contains(&(when, events, condition))
                || terms.factors(terms.not(condition)).iter().all(is_excluded)
            {
                continue;
            }
            let others = Vec::from_iter(old.iter().map(|it| it.2));
            let (subject, holds) =
                (Subject::Hazard(hazard.cause.clone()), terms.not(hazard.condition));
            self.require((Side::New, hazard.at), subject, holds, [others, vec![holds]]);
        }
    }

    /// What was only read may be read-only, or being read by another thread.
    fn touch(&mut self, touch: &Touch) {
        let (World { terms, memories, .. }, leader) = (self.world, self.old);
        let (at, span, writes) = (touch.at, touch.access.span, touch.written.is_some());
        let subject = match touch.access.mode {
            Mode::Promise(promise) => Subject::Promise(promise),
            _ => Subject::Access { writes },
        };
        // The old side need not come to an access that follows an event.
        let is_in_time =
            |old: &Touch| old.at.events <= at.events || matches!(subject, Subject::Promise(_));
        let allows = |old: &&Touch| {
            (old.written.is_some() || !writes)
                && is_in_time(old)
                && match (old.access.mode, touch.access.mode) {
                    (Mode::Atomic(old), Mode::Atomic(new)) => new & old == old,
                    (Mode::Plain, Mode::Preliminary) => true,
                    (Mode::Volatile { may_split }, Mode::Preliminary) => {
                        may_split && old.at.events == at.events
                    }
                    (Mode::Volatile { .. }, Mode::Volatile { .. }) => true,
                    (old, new) => old == new,
                }
        };
        let is_sure = |old: &&Touch| {
            old.at.when == at.when || terms.implies(at.when, old.at.when) == Term::TRUE
        };
        let near = leader.touches_of(at.epoch, span.base).map(|it| it.1);
        let sure = Vec::from_iter(near.filter(allows).filter(is_sure));
        let has = |old: &Touch, index: u32| {
            let byte = Span { offset: span.offset.wrapping_add(index.into()), ..span };
            byte.above(terms, old.access.span.offset) < old.access.span.bytes.into()
        };
        let all = || leader.trace.touches.iter().filter(|it| it.at.epoch == at.epoch);
        let addresses = || all().map(|it| it.access.span.base).collect();
        let is_watched = |old: &Touch| {
            matches!(old.access.mode, Mode::Volatile { .. })
                && old.access.span.base == span.base
                && (0..span.bytes).any(|index| has(old, index))
        };
        let is_free = || {
            !writes
                && touch.access.mode == Mode::Plain
                && memories
                    .object_of(span)
                    .is_some_and(|is_local| is_local || !self.world.hides_volatile.get())
                && !leader.trace.touches.iter().any(is_watched)
        };
        if !(0..span.bytes).all(|index| sure.iter().any(|old| has(old, index))) && !is_free() {
            let holds = terms.all((0..span.bytes).map(|index| {
                terms.any(all().filter(allows).map(|old| {
                    let distance =
                        terms.sub(span.address(terms, index), old.access.span.address(terms, 0));
                    terms.and(
                        old.at.when,
                        terms.less(distance, self.world.word(old.access.span.bytes.into())),
                    )
                }))
            }));
            self.require((Side::New, at), subject.clone(), holds, [addresses(), vec![span.base]]);
        }
        let align = touch.access.align;
        let is_as_aligned = |old: &&Touch| {
            old.access.align >= align
                && span.above(terms, old.access.span.offset).is_multiple_of(align.into())
        };
        if align > 1 && !sure.iter().any(is_as_aligned) {
            let is_off = |it: &Touch| {
                is_misaligned(terms, it.access.span.address(terms, 0), it.access.align.into())
            };
            let excuses = all().map(|old| terms.and(old.at.when, is_off(old)));
            let holds = terms.any(excuses.chain([terms.not(is_off(touch))]));
            self.require(
                (Side::New, at),
                Subject::Alignment,
                holds,
                [addresses(), vec![span.base]],
            );
        }
    }

    /// No two events with the same count before them are on one path. So if each old event has a new
    /// one, the new side makes no other until the old side ends or comes to a cut.
    fn events(&mut self, new: &Trace) {
        let (terms, old) = (self.world.terms, &self.old.trace.events);
        let mut guards = vec![Vec::new(); old.len()];
        for event in &new.events {
            for &index in &event.partners {
                guards[index].push(event.at.when);
            }
        }
        for (event, guards) in old.iter().zip(guards) {
            let holds = terms.any(guards.iter().copied());
            self.require(
                (Side::Old, event.at),
                Subject::Event(event.kind),
                holds,
                [vec![event.at.when], guards],
            );
        }
        for event in &new.events {
            for index in &event.partners {
                if self.world.is_spent() {
                    let subject = Subject::Hazard(Cause::Gap(Gap::TooLarge));
                    return self.require(
                        (Side::New, Moment { when: Term::TRUE, ..event.at }),
                        subject,
                        Term::FALSE,
                        Default::default(),
                    );
                }
                self.event(&old[*index], self.old.trace.views.get(index), event);
            }
        }
    }

    /// The event before each has shown its address and its size to be the same.
    fn updates(&mut self, new: &Trace) {
        let terms = self.world.terms;
        for &(at, value, is_needed) in &self.old.trace.updates {
            let width = terms.width(value.bits);
            let kind = Kind::Update(width / 8);
            let all = new.updates.iter().filter(|it| it.0.events == at.events);
            let all = Vec::from_iter(all.filter(|it| terms.width(it.1.bits) == width));
            let guards = Vec::from_iter(all.iter().map(|it| it.0.when));
            let holds = terms.implies(is_needed, terms.any(guards.iter().copied()));
            self.require((Side::Old, at), Subject::Event(kind), holds, [vec![at.when], guards]);
            for &(theirs, stored, _) in all {
                let both = Moment { when: terms.and(at.when, theirs.when), ..theirs };
                let subject = Subject::Operand(kind, super::DATA);
                self.require_refined(both, subject, [value, stored], Term::FALSE);
            }
        }
    }

    fn event(&mut self, old: &Event, view: Option<&View>, new: &Event) {
        let (terms, kind) = (self.world.terms, old.kind);
        let at = Moment { when: terms.and(old.at.when, new.at.when), ..new.at };
        if new.strength < old.strength {
            self.require((Side::New, at), Subject::Strength(kind), Term::FALSE, Default::default());
        }
        for (cell, value) in old.values.iter() {
            let (subject, width) = (Subject::Operand(kind, cell), terms.width(value.bits));
            match new.values.get(cell).filter(|it| terms.width(it.bits) >= width) {
                Some(found) => {
                    let found = Val { bits: terms.extract(found.bits, 0, width), ..found };
                    self.require_refined(at, subject, [value, found], Term::FALSE);
                }
                None => self.require((Side::New, at), subject, Term::FALSE, Default::default()),
            }
        }
        match view {
            _ if !kind.sees_memory() => {}
            Some(view) => self.memory_in_view(at, kind, view, [old.memory, new.memory]),
            None => self.memory(at, Some(kind), [old.memory, new.memory]),
        }
    }

    fn memory_in_view(&mut self, at: Moment, kind: Kind, view: &View, both: [Memory; 2]) {
        let world @ World { terms, memories, .. } = self.world;
        for (span, values) in memories.differences(both).into_iter().flatten() {
            world.steps.set(world.steps.get() + span.bytes as usize);
            for index in 0..span.bytes {
                let [old, new] = values.map(|it| memories.slice(&it, index, 1));
                if old == new {
                    continue;
                }
                let address = span.address(terms, index);
                let has = |start, size: u64| {
                    terms.less(terms.sub(address, start), world.word(size as i64))
                };
                let hidden = terms.any(view.hidden.iter().map(|it| has(it.0, it.1)));
                let shown = terms.any(view.shown.iter().map(|it| terms.and(has(it.0, it.1), it.2)));
                let (subject, excuse) =
                    (Subject::Memory(Some(kind), address), terms.and(hidden, terms.not(shown)));
                self.require_refined(at, subject, [old, new], excuse);
            }
        }
    }

    pub fn memory(&mut self, at: Moment, kind: Option<Kind>, both: [Memory; 2]) {
        let World { terms, memories, .. } = self.world;
        let Some(differences) = memories.differences(both) else {
            let subject = Subject::Memory(kind, self.world.word(0));
            return self.require((Side::New, at), subject, Term::FALSE, Default::default());
        };
        for (span, values) in differences {
            if let Some(shadow) = memories.shadow.get() {
                self.shadowed_bytes(&**shadow, (at, kind), (span, values));
                continue;
            }
            let subject = |index| Subject::Memory(kind, span.address(terms, index));
            match (kind == Some(Kind::Return)).then(|| memories.object_of(span)) {
                Some(Some(true)) => {}
                Some(None) => (0..span.bytes).for_each(|index| {
                    let is_gone = memories.is_local(span.address(terms, index));
                    let bytes = values.map(|it| memories.slice(&it, index, 1));
                    self.require_refined(at, subject(index), bytes, is_gone);
                }),
                _ => self.require_refined(at, subject(0), values, Term::FALSE),
            }
        }
    }
}
