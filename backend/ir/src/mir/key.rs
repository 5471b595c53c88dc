//! Small numbers for opcodes, by which rules and the like are indexed.

use super::{Opcode, Packed};
use crate::Op;

/// The number of keys for generic opcodes; a target's rows follow.
pub const KEYS: usize = Op::ALL.len() + 15;

/// A small number for an opcode. Compares share one, as do an instruction's widths of lanes, and the opcodes that no step is rooted at.
#[inline(always)]
pub fn key(opcode: Opcode) -> usize {
    let other = match opcode {
        Opcode::Op(op) => return op.index(),
        Opcode::Target(instr) => return KEYS + usize::from(instr.first),
        Opcode::Packed(packed) => return key_of_packed(packed),
        Opcode::Load(extension) => extension as usize,
        Opcode::Constant => 3,
        Opcode::FrameIndex => 4,
        Opcode::GlobalValue => 5,
        Opcode::Store => 6,
        Opcode::Memory(_) => 7,
        Opcode::Phi => 8,
        Opcode::Branch => 9,
        Opcode::Switch => 10,
        Opcode::Call => 11,
        Opcode::PoolLoad => 12,
        Opcode::Vector(_) => 13,
        _ => 14,
    };
    Op::ALL.len() + other
}

#[cold]
fn key_of_packed(packed: Packed) -> usize {
    key(packed.opcode())
}
