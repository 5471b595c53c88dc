//! Makes what is equal at a cut the same term, so that a guess at the pattern can see it.
//!
//! An old value may give way to a new one that is proved to refine it, and a new value to an equal one.

use super::oracle::Claim;
use super::pattern::{Joint, extend};
use super::state::refines;
use super::{Cell, Value, World};
use crate::term::Term;
use lockstep_ir::semantics::Val;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// How many new values are tried for one old value.
const TRIES: usize = 3;

/// Only what has changed since `start` is looked at.
pub(super) fn sweep(world: &World<'_>, start: &Joint, arrival: &mut Joint) {
    let (terms, word) = (world.terms, world.layout.pointer_width);
    let present = FxHashSet::from_iter(arrival.states[1].iter().map(|it| (it.1.bits, it.1.poison)));
    let is_open = |(cell, it): &(Cell, Value)| {
        let key = (it.bits, it.poison);
        !present.contains(&key) && start.states[0].get(*cell) != Some(*it)
    };
    for (cell, old) in Vec::from_iter(arrival.states[0].iter().filter(is_open)) {
        let width = terms.width(old.bits);
        let mut new = counterpart(world, arrival, old);
        if new.is_none() && width > word && terms.width(old.poison) == 1 {
            let pieces = (0..width).step_by(word as usize).map(|low| {
                let piece =
                    Val { bits: terms.extract(old.bits, low, word.min(width - low)), ..old };
                counterpart(world, arrival, piece).unwrap_or(piece).bits
            });
            new = Some(Val { bits: terms.join(SmallVec::<[Term; 4]>::from_iter(pieces)), ..old });
        }
        arrival.states[0].set(cell, new.unwrap_or(old));
    }
}

/// What is to stand for `old`, if some new cell is proved to hold it in its low bits.
fn counterpart(world: &World<'_>, arrival: &mut Joint, old: Value) -> Option<Value> {
    let World { terms, oracle, .. } = world;
    let (width, lanes) = (terms.width(old.bits), terms.width(old.poison));
    let fits =
        |it: &Value| terms.width(it.bits) >= width && [1, lanes].contains(&terms.width(it.poison));
    let low = |it: Value| {
        let poison = if terms.width(it.poison) == lanes {
            it.poison
        } else {
            terms.repeat(it.poison, lanes)
        };
        Val { bits: terms.extract(it.bits, 0, width), poison }
    };
    let mut all = Vec::from_iter(
        arrival.states[1].iter().filter(|it| fits(&it.1)).map(|it| (it.0, it.1, low(it.1))),
    );
    if all.iter().any(|it| it.2.bits == old.bits) {
        all.retain(|it| it.2.bits == old.bits);
        all.sort_by_key(|it| it.2 != old);
    } else {
        let ([ours, excused], support) = (
            [old.bits, old.poison].map(|it| oracle.sampled(it).values),
            oracle.sampled(old.bits).support,
        );
        let misses = |new: &Value| {
            let theirs = oracle.sampled(new.bits);
            let misses = (0..ours.len())
                .filter(|&at| excused[at].is_zero() && ours[at] != theirs.values[at])
                .count();
            (misses, (theirs.support ^ support).count_ones())
        };
        all.retain(|it| {
            support == 0
                || oracle.sampled(it.2.bits).support & support != 0
                    && 2 * misses(&it.2).0 < ours.len()
        });
        all.sort_by_cached_key(|it| misses(&it.2));
    }
    all.dedup_by_key(|it| it.2);
    let proves = |claim: Claim| oracle.proves_quickly(arrival.premise, &claim);
    let is_right =
        |it: &(Cell, Value, Value)| proves(Claim::about(refines(terms, &old, &it.2), &old, &it.2));
    let (_, whole, new) = all.into_iter().take(TRIES).find(is_right)?;
    // The old side's terms are kept if they can be, since more of what follows is built from them.
    let bits = if new.bits == old.bits || proves(Claim::equal(terms, old.bits, new.bits)) {
        old.bits
    } else {
        new.bits
    };
    let plain = terms.insert(whole.bits, 0, bits);
    let extensions = [false, true].map(|it| extend(terms, bits, terms.width(plain), it));
    let is_extended = |&it: &Term| {
        oracle.likely_distance(it, plain) == Some(0) && proves(Claim::equal(terms, it, plain))
    };
    let better = if extensions.contains(&plain) {
        plain
    } else {
        extensions.into_iter().find(is_extended).unwrap_or(plain)
    };
    arrival.states[1].retain(|_, it| {
        if it.bits == whole.bits {
            it.bits = better;
        } else if terms.width(it.bits) >= width && new.bits != bits && low(*it).bits == new.bits {
            it.bits = terms.insert(it.bits, 0, bits);
        }
        true
    });
    Some(Val { bits, poison: new.poison })
}
