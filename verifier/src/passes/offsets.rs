//! What the flags of `G_PTR_ADD` mean. `is_outside` says whether an address is outside the object that
//! the pointer is an offset into.

use super::frame::Value;
use crate::term::{Term, Terms};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Domain, Flags};

/// A sum of distances with this many more bits cannot overflow, since each has an instruction.
const HEADROOM: u32 = 32;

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
#[derive(Clone)]
pub(super) struct Chain {
    pub start: Term,
    distance: Term,
    /// The same sum, with [`HEADROOM`].
    exact: Term,
    /// Whether an operand is poison, or a distance negative.
    poison: Term,
}

impl Chain {
    pub const FLAGS: Flags = Flags::NUW.union(Flags::INBOUNDS);

    pub fn new(terms: &Terms, base: &Value) -> Chain {
        let width = terms.width(base.bits);
        let (distance, exact) = (terms.number(width, 0), terms.number(width + HEADROOM, 0));
        Chain { start: base.bits, distance, exact, poison: base.poison }
    }

    pub fn extended(&self, terms: &Terms, step: &Value) -> Chain {
        Chain {
            start: self.start,
            distance: terms.add(self.distance, step.bits),
            exact: terms.add(self.exact, terms.resize(step.bits, terms.width(self.exact))),
            poison: terms.any([self.poison, step.poison, terms.sign(step.bits)]),
        }
    }

    pub fn end(&self, terms: &Terms, is_outside: impl FnMut(Term) -> Term) -> Value {
        let bits = terms.add(self.start, self.distance);
        let excess = terms.extract(self.exact, terms.width(bits), HEADROOM);
        let wraps = terms.or(terms.is_nonzero(&excess), terms.less(bits, self.start));
        let leaves = leaves(terms, self.start, self.distance, is_outside);
        Val { bits, poison: terms.any([self.poison, wraps, leaves]) }
    }
}
