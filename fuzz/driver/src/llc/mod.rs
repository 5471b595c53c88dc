//! An `llc` binary: its command line, the text that it may be given, its runs, and what it prints.

pub(crate) mod assumptions;
pub(crate) mod bitcode;
pub(crate) mod bounded;
mod command;
pub(crate) mod dialect;
pub mod dumps;
mod failure;
pub(crate) mod input;
pub mod names;
mod options;
pub mod passes;
pub mod process;
mod targets;
mod tools;

pub use assumptions::lost_in_printing;
pub use bounded::Excess;
pub use command::Llvm;
pub use dialect::print;
pub use process::{Llc, LlcError, Outcome};
pub(crate) use targets::isa_of_mir;
pub use tools::combine_objects;
