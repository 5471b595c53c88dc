//! Guesses which columns of a loop count in step, as an index and a pointer do once a compiler has
//! reduced their strength. Nothing here is trusted.
//!
//! The three terms of a column are those on entry, at the start of a turn, and at its end.

use crate::term::{Term, Terms};
use lockstep_ir::{Binary, Bits, Concrete, Domain};

/// What a turn adds to it, if that is a number other than zero.
pub(super) fn step(terms: &Terms, column: &[Term]) -> Option<Bits> {
    let &[_, start, end] = column else { return None };
    terms.value(terms.sub(end, start)).filter(|it| !it.is_zero() && it.width() > 1)
}

/// How many times as far as `counter` has come, `column` always has.
pub(super) fn factor(terms: &Terms, column: &[Term], counter: &[Term]) -> Option<Bits> {
    let (own, width) = (step(terms, column)?, terms.width(column[0]));
    let unit = step(terms, counter).filter(|it| it.width() >= width)?.resize(width);
    let factor = Concrete.binary(Binary::SDiv, &own, &unit);
    let follows = |(&ours, &theirs): (&Term, &Term)| {
        let distance = terms.resize(terms.sub(theirs, counter[0]), width);
        ours == terms.add(column[0], terms.mul(distance, terms.constant(factor.clone())))
    };
    column.iter().zip(counter).all(follows).then_some(factor)
}
