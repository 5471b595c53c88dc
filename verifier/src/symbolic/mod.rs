//! Small things that proofs need beyond terms: the search for the old code's choices, and values in words.

mod choice;
pub(crate) mod nans;
mod witness;

pub(crate) use choice::Claim;
pub(crate) use witness::by_matching;

use crate::term::{Model, Term, Terms};
use lockstep_ir::Bits;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::unpack;

/// The width of a value, and how many lanes it has.
pub(crate) fn shape(terms: &Terms, value: &Val<Term>) -> [u32; 2] {
    [value.bits, value.poison].map(|it| terms.width(it))
}

pub(crate) fn either(
    terms: &Terms,
    condition: Term,
    then: &Val<Term>,
    otherwise: &Val<Term>,
) -> Val<Term> {
    let bits = terms.ite(condition, then.bits, otherwise.bits);
    Val { bits, poison: terms.ite(condition, then.poison, otherwise.poison) }
}

pub(crate) fn is_misaligned(terms: &Terms, address: Term, align: u64) -> Term {
    match align.trailing_zeros().min(terms.width(address)) {
        0 => Term::FALSE,
        bits => terms.not(terms.is_zero(terms.resize(address, bits))),
    }
}

/// A number as a counterexample shows it.
pub(crate) fn show(bits: &Bits) -> String {
    if bits.active_bits() <= 10 { bits.to_string() } else { format!("{bits:#x}") }
}

/// A scalar or a vector under `model`, as a counterexample shows it.
pub(crate) fn show_value(terms: &Terms, value: &Val<Term>, model: &Model) -> String {
    let lane = |lane: Val<Term>| match terms.evaluate(lane.poison, model).is_one() {
        true => "poison".to_owned(),
        false => show(&terms.evaluate(lane.bits, model)),
    };
    match &Vec::from_iter(unpack(terms, value).into_iter().map(lane))[..] {
        [only] => only.clone(),
        lanes => format!("<{}>", lanes.join(", ")),
    }
}
