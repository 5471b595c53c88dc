//! The instruction sets, each a table with one [`Row`] for each form of instruction.
//!
//! A row names its operands' [`Field`]s, and gives its bits, its text and its meaning. Encoding,
//! decoding, printing and execution are each written once, over rows, so they cannot disagree about
//! an instruction. Nothing here knows a calling convention or chooses an instruction.

pub mod aarch64;
mod arrangement;
mod decoder;
mod execute;
mod field;
mod instruction;
mod meaning;
pub mod mips;
mod row;
mod selected;
mod set;

pub use arrangement::Arrangement;
pub use field::{FLOAT, Field, Operands, Role};
pub use instruction::Instruction;
pub use row::{DATA, Encoding, Row, named};
pub use set::{FloatRegisters, InstructionSet};
