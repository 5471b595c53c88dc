//! Machine IR: SSA in which generic and target instructions live side by side.
//!
//! The generic opcodes and the text are GlobalISel's, with three differences that keep every
//! dependence visible as a register: a block has exactly one terminator, a call carries its own
//! arguments and results, and condition flags and HI/LO are ordinary values.

mod archived;
mod arenas;
mod check;
mod cpu;
mod defs;
mod execute;
mod function;
mod handles;
mod inst;
mod isa;
mod key;
mod lanes;
mod origin;
mod packed;
mod places;
mod processor;
mod text;
mod types;
mod unwound;

pub use archived::Archived;
pub use check::{Checker, check, operands_fit};
pub use cpu::{Cpu, Expr};
pub use defs::Defs;
pub use execute::{Executed, Machine, execute};
pub use function::*;
pub use handles::with_cpu;
pub use inst::*;
pub use isa::*;
pub use key::{KEYS, key};
pub use origin::{Local, Origin};
pub use packed::{Counts, Packed};
pub use places::*;
pub use processor::*;
pub use text::llc::*;
pub use text::{Form, Gap, Module, Part, Refusal, embedded_ir, outline, parse};
pub use types::*;
