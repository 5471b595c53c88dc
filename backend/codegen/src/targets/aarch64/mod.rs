//! The aarch64 target.

pub(super) mod emit;
mod fields;
pub(super) mod instrs;
