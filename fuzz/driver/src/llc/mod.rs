//! An `llc` binary: its command line, the text that it may be given, its runs, and what it prints.

pub(crate) mod assumptions;
mod bounded;
mod command;
pub(crate) mod dialect;
pub mod dumps;
pub(crate) mod input;
mod options;
pub mod passes;
pub mod process;

pub use assumptions::lost_in_printing;
pub use bounded::Excess;
pub use command::Llvm;
pub use dialect::print;
pub use process::{Llc, LlcError, Outcome};
