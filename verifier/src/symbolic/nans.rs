//! Which NaNs an operation of IR may give, by the language reference: the preferred one, or that of
//! an operand with or without its quiet bit set, and each with either sign.

use crate::term::{Term, Terms};
use lockstep_ir::Domain;
use lockstep_ir::semantics::Format;

/// `chosen` if `operands` allow that NaN. Otherwise the first NaN among them, which is the best
/// guess, or else zero, which stands for the preferred one.
pub(crate) fn restrict(terms: &Terms, chosen: Term, operands: &[Term]) -> Term {
    let format = Format::of(terms.width(chosen));
    let quiet_bit = format.fraction - 1;
    let is_quiet = |float: Term| terms.extract(float, quiet_bit, 1);
    let payload = |float: Term| terms.extract(float, 0, quiet_bit);
    let nans = operands.iter().map(|&it| (terms.is_nan(&it), carried(terms, it, format)));
    let nans = Vec::from_iter(nans);
    let comes_from = |&(is_nan, nan): &(Term, Term)| {
        let same_payload = terms.equal(payload(chosen), payload(nan));
        terms.all([is_nan, same_payload, terms.implies(is_quiet(nan), is_quiet(chosen))])
    };
    let is_preferred = terms.and(is_quiet(chosen), terms.is_zero(payload(chosen)));
    let is_allowed = terms.any(nans.iter().map(comes_from).chain([is_preferred]));
    let zero = terms.number(format.width, 0);
    let otherwise = nans.iter().rfold(zero, |rest, &(is_nan, nan)| terms.ite(is_nan, nan, rest));
    terms.ite(is_allowed, chosen, otherwise)
}

/// A NaN in another format, which keeps the high bits of its fraction.
fn carried(terms: &Terms, nan: Term, to: Format) -> Term {
    let from = Format::of(terms.width(nan)).fraction;
    let fraction = match from.checked_sub(to.fraction) {
        Some(0) => return nan,
        Some(lost) => terms.extract(nan, lost, to.fraction),
        None => terms.join([terms.number(to.fraction - from, 0), terms.extract(nan, 0, from)]),
    };
    terms.insert(terms.constant(to.nan()), 0, fraction)
}
