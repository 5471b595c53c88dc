//! What any proof of refinement needs beyond terms: memory, a machine to execute instructions on,
//! and the search for the old code's choices. Nothing here knows what a step is.

mod choice;
mod machine;
mod memory;
mod refinement;
mod supply;
mod witness;

pub(crate) use choice::Claim;
pub(crate) use machine::{Executor, Touch};
pub(crate) use memory::{Contents, Memory};
pub(crate) use refinement::Refinement;
pub(crate) use supply::Supply;
pub(crate) use witness::by_matching;

use crate::term::{Model, Term, Terms};
use lockstep_ir::Bits;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::unpack;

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
