//! The oracles applied to LLVM's own backend, through an `llc` binary.

mod bounded;
pub mod passes;
pub mod process;

pub use process::{Llc, LlcError, Outcome};
