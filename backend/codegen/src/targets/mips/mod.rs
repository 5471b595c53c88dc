//! The mips target.

pub(super) mod emit;
mod fields;
pub(super) mod instrs;
