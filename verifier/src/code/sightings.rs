//! Guesses where code that gives no hints keeps the objects of its frame. Nothing here is trusted.
//!
//! In a trial run each object has an unknown address. Where the old side uses one in the way that the
//! new side uses an address in the frame, that is a vote for the two being the same.

use super::addresses::Addresses;
use crate::prover::{Cell, Side};
use crate::term::Term;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// How many sightings of one use are compared.
const MOST: usize = 40;

/// What is done with an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    /// It is given to this callee, in this place.
    Passed(Term, Cell),
    /// It is stored at this address.
    Stored(Term),
    /// This value is stored there.
    Holds(Term),
    /// It is accessed, and is not plainly a fixed one.
    Indexed,
}

#[derive(Default)]
pub(super) struct Sightings(RefCell<FxHashMap<Use, [FxHashSet<Term>; 2]>>);

impl Sightings {
    pub fn note(&self, side: Side, how: Use, address: Term) {
        self.0.borrow_mut().entry(how).or_default()[side as usize].insert(address);
    }

    /// Each of `locals` that has a vote, by its index, with an offset in the frame. The surest come first.
    pub fn votes(&self, addresses: &Addresses<'_>, locals: &[Term]) -> Vec<(usize, i64)> {
        let (terms, mut votes) = (addresses.world.terms, BTreeMap::<_, usize>::new());
        let gaps = FxHashMap::from_iter(
            locals.iter().enumerate().map(|(index, &it)| (terms.sub(addresses.stack, it), index)),
        );
        let mentions = |address: Term, bases: &[Term]| {
            bases.contains(&address)
                || terms.node(address).operands.iter().any(|it| bases.contains(it))
        };
        for (how, [old, new]) in self.0.borrow().iter() {
            let some = |all: &FxHashSet<Term>, bases: &[Term]| {
                Vec::from_iter(all.iter().copied().filter(|&it| mentions(it, bases)).take(MOST))
            };
            let (old, new) = (some(old, locals), some(new, &[addresses.stack]));
            let weight = match how {
                Use::Passed(..) | Use::Stored(_) => 10_000,
                Use::Indexed => 1_000,
                Use::Holds(_) => 100,
            };
            for (&ours, &theirs) in
                old.iter().flat_map(|it| new.iter().map(move |other| (it, other)))
            {
                let (gap, offset) = addresses.split(terms.sub(theirs, ours));
                gaps.get(&gap).into_iter().for_each(|&local| {
                    *votes.entry((local, offset)).or_default() += weight / old.len().max(new.len())
                });
            }
        }
        let mut ranked = Vec::from_iter(votes);
        ranked.sort_by_key(|it| std::cmp::Reverse(it.1));
        ranked.into_iter().map(|it| it.0).collect()
    }
}
