//! Gives each value of the new side the old side's term, once the two are proved equal. A rewrite is
//! then proved where it was made, and all that follows it is the same term on both sides.

use super::oracle::{Claim, Finding};
use super::trace::Trace;
use super::{Run, Value, World};
use crate::term::Term;
use lockstep_ir::semantics::Val;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::collections::BTreeSet;

/// How many old values, on each side of the last that was found, a new one is compared with by
/// samples. And how many of them by proof.
const WINDOW: usize = 256;
const TRIES: usize = 3;

/// The old side's values in order, and the words of the wide ones.
pub(super) struct Counterparts {
    values: Vec<Value>,
    places: FxHashMap<Term, usize>,
    labelled: FxHashMap<u64, Value>,
    widths: BTreeSet<u32>,
    cursor: Cell<usize>,
}

struct Candidate {
    old: Value,
    /// Whether it is the same in each sample, even where it is poison.
    seems_equal: bool,
    /// Whether that is unlikely to be chance.
    is_likely: bool,
}

impl Counterparts {
    fn new(world: &World<'_>, trace: &Trace) -> Counterparts {
        let (terms, word) = (world.terms, world.layout.pointer_width);
        let (mut values, mut places) = (Vec::new(), FxHashMap::default());
        for (_, value) in &trace.values {
            let width = terms.width(value.bits);
            let words = (0..width).step_by(word as usize);
            let words = words.map(|low| terms.extract(value.bits, low, word.min(width - low)));
            for bits in words.chain([value.bits]).filter(|&it| terms.value(it).is_none()) {
                places.entry(bits).or_insert_with(|| {
                    values.push(Val { bits, ..*value });
                    values.len() - 1
                });
            }
        }
        let widths = values.iter().map(|it| terms.width(it.bits)).collect();
        let labelled = trace.values.iter().copied().collect();
        Counterparts { values, places, labelled, widths, cursor: Cell::new(0) }
    }

    /// The values that may be the low bits of `new`, the likeliest first.
    fn likely(&self, world: &World<'_>, label: u64, new: Term) -> Vec<Candidate> {
        let (World { terms, oracle, .. }, cursor) = (world, self.cursor.get());
        let (width, ours) = (terms.width(new), oracle.sampled(new));
        let is_known = |it: &u32| self.places.contains_key(&terms.extract(new, 0, *it));
        let known = self.widths.range(..width).rev().copied().find(is_known).unwrap_or(0);
        let nearby = (cursor..self.values.len()).take(WINDOW).chain((0..cursor).rev().take(WINDOW));
        let namesake = self.labelled.get(&label).map(|&it| (it, true));
        let all = namesake.into_iter().chain(nearby.map(|it| (self.values[it], false)));
        let mut all = Vec::from_iter(all.filter_map(|(old, is_namesake)| {
            let low = Some(terms.width(old.bits)).filter(|it| (known + 1..=width).contains(it))?;
            let theirs = oracle.sampled(old.bits);
            (is_namesake || theirs.support & ours.support != 0).then_some(())?;
            let excused = oracle.sampled(old.poison).values;
            let agrees = |at: usize| ours.values[at].resize(low) == theirs.values[at];
            let counted = || (0..excused.len()).filter(|&at| excused[at].is_zero());
            counted().all(agrees).then_some(())?;
            let first = &theirs.values[counted().next().unwrap_or(0)];
            let varies = counted().any(|at| theirs.values[at] != *first);
            let strays = (theirs.support ^ ours.support).count_ones();
            let seems_equal = (0..excused.len()).all(agrees);
            let found = Candidate { old, seems_equal, is_likely: is_namesake || varies && low > 1 };
            let rank = (!is_namesake, width - low, strays);
            (is_namesake || varies || strays == 0).then_some((rank, found))
        }));
        all.sort_by_key(|it| it.0);
        all.dedup_by_key(|it| it.1.old);
        all.into_iter().map(|it| it.1).take(TRIES).collect()
    }
}

impl Run<'_> {
    /// What to keep for a value of one lane, which may be the one that the other side gives the same
    /// `label`. With `may_weaken`, a new value that refines an old one may be taken to be poison wherever
    /// that is, which can only make it worse.
    pub fn settle(&self, label: u64, value: Value, may_weaken: bool) -> Value {
        let World { terms, oracle, strategy, .. } = self.world;
        if !strategy.sweeps || terms.value(value.bits).is_some() {
            return value;
        }
        let Some(leader) = self.leader else {
            self.trace.borrow_mut().values.push((label, value));
            return value;
        };
        let olds = self.counterparts.get_or_init(|| Counterparts::new(self.world, &leader.trace));
        let with_poison_of = |old: &Value, new: Value| {
            let claim = Claim::about(terms.implies(new.poison, old.poison), old, &new);
            let is_proved = || {
                oracle.prove_step(leader.premise_at(self.moment()), &claim, true) == Finding::Holds
            };
            // Poison that is plainly no more than the old may stay as it is.
            let adopts = may_weaken && claim.holds != Term::TRUE && is_proved();
            Val { poison: if adopts { old.poison } else { new.poison }, ..new }
        };
        if let Some(&place) = olds.places.get(&value.bits) {
            let namesake = olds.labelled.get(&label).filter(|it| it.bits == value.bits);
            olds.cursor.set(place);
            return with_poison_of(namesake.unwrap_or(&olds.values[place]), value);
        }
        for Candidate { old, seems_equal, is_likely } in olds.likely(self.world, label, value.bits)
        {
            let low = terms.extract(value.bits, 0, terms.width(old.bits));
            let is_equal = terms.equal(old.bits, low);
            let plain = seems_equal.then_some(Term::FALSE);
            let excused = Some(old.poison).filter(|&it| may_weaken && it != Term::FALSE);
            for excuse in plain.into_iter().chain(excused) {
                let claim = Claim::about(terms.or(excuse, is_equal), &old, &value);
                match oracle.prove_step(leader.premise_at(self.moment()), &claim, is_likely) {
                    Finding::Holds => {
                        olds.cursor.set(olds.places[&old.bits]);
                        let bits = terms.insert(value.bits, 0, old.bits);
                        return with_poison_of(
                            &old,
                            Val { bits, poison: terms.or(value.poison, excuse) },
                        );
                    }
                    Finding::NotShown => {}
                    Finding::TooHard(_) => return value,
                }
            }
        }
        value
    }
}
