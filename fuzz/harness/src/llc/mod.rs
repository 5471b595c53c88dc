//! The oracles applied to LLVM's own backend, through an `llc` binary.
//!
//! Starting llc costs as much as compiling dozens of small functions, so cases are linked into one
//! module, and each still gets a report of its own.

mod baseline;
mod bounded;
mod check;
mod command;
mod compile;
mod confirm;
mod dialect;
mod doubts;
pub(crate) mod dumps;
mod input;
mod link;
mod options;
pub mod passes;
pub mod process;

pub use bounded::Excess;
pub(crate) use check::{call, check_all, validate};
pub use command::Llvm;
pub(crate) use dialect::print;
pub(crate) use doubts::lost_in_printing;
pub use process::{Llc, LlcError, Outcome};
