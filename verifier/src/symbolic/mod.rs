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

use lockstep_ir::Bits;

/// A number as a counterexample shows it.
pub(crate) fn show(bits: &Bits) -> String {
    if bits.active_bits() <= 10 { bits.to_string() } else { format!("{bits:#x}") }
}
