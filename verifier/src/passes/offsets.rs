//! What the flags of `G_PTR_ADD` mean. `is_outside` says whether an address is outside the object that
//! the pointer is an offset into.

use crate::prover::Value;
use crate::term::{Term, Terms};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Domain, Flags};

/// A sum of distances with this many more bits cannot overflow, since each has an instruction.
const HEADROOM: u32 = 32;

/// The flags of each offset in a [`chain`].
pub(super) const CHAINED: Flags = Flags::NUW.union(Flags::INBOUNDS);

/// One `G_PTR_ADD`. `inbounds` implies `nusw`.
pub(super) fn offset(
    terms: &Terms,
    [base, distance]: [&Value; 2],
    flags: Flags,
    is_outside: impl FnMut(Term) -> Term,
) -> Value {
    let bits = terms.add(base.bits, distance.bits);
    let carries = terms.less(bits, base.bits);
    let broken = |promises: Flags, when| terms.and(terms.boolean(flags.intersects(promises)), when);
    let unsigned = broken(Flags::NUW, carries);
    let signed =
        broken(Flags::NUSW | Flags::INBOUNDS, terms.xor(carries, terms.sign(distance.bits)));
    let leaves = match flags.contains(Flags::INBOUNDS) {
        true => leaves(terms, base.bits, distance.bits, is_outside),
        false => Term::FALSE,
    };
    Val { bits, poison: terms.any([base.poison, distance.poison, unsigned, signed, leaves]) }
}

fn leaves(
    terms: &Terms,
    start: Term,
    distance: Term,
    is_outside: impl FnMut(Term) -> Term,
) -> Term {
    let outside = terms.any([start, terms.add(start, distance)].map(is_outside));
    terms.and(outside, terms.is_nonzero(&distance))
}

/// Offsets in a row that are all `nuw inbounds`. They only go up, so the steps between lie in the object
/// if both ends do. Their order then leaves no trace in the terms, and llc often changes it.
pub(super) fn chain(
    terms: &Terms,
    start: &Value,
    steps: &[Value],
    is_outside: impl FnMut(Term) -> Term,
) -> Value {
    let width = terms.width(start.bits);
    let [distance, exact] = [width, width + HEADROOM].map(|width| {
        let add = |sum, step: &Value| terms.add(sum, terms.resize(step.bits, width));
        steps.iter().fold(terms.number(width, 0), add)
    });
    let bits = terms.add(start.bits, distance);
    let excess = terms.extract(exact, width, HEADROOM);
    let wraps = terms.or(terms.is_nonzero(&excess), terms.less(bits, start.bits));
    let leaves = leaves(terms, start.bits, distance, is_outside);
    let falls = steps.iter().flat_map(|it| [it.poison, terms.sign(it.bits)]);
    Val { bits, poison: terms.any(falls.chain([start.poison, wraps, leaves])) }
}
