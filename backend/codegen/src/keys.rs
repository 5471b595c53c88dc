//! The small numbers by which the index of steps and the legality clauses are looked up.

use lockstep_ir::Op;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{Function, InstData, Isa, Opcode};
use lockstep_ir::vector::VectorOp;
use lockstep_rules::opcodes::{KEYS, key, opcode_named};

/// As [`key`], but all instructions on vectors share one, since most clauses and steps in Rust are
/// for scalars.
#[inline]
pub(crate) fn key_of(function: &Function, data: &InstData) -> usize {
    if function.has_vector(data) { vector_key() } else { key(data.opcode) }
}

#[inline]
pub(crate) fn vector_key() -> usize {
    key(VectorOp::Build.into())
}

/// The keys for a list of opcodes as rules spell them, and `phi`, `switch`, `call`, `memory` for the
/// memory intrinsics, `operation` for every [`Op`], `float` for those on floats, `vector` for every
/// instruction on vectors, and `any`.
pub(crate) fn keys_named(isa: &'static Isa, names: &'static str) -> impl Iterator<Item = usize> {
    names.split_whitespace().flat_map(move |name| {
        let opcode = match name {
            "any" => return 0..KEYS,
            "operation" => return 0..Op::ALL.len(),
            "float" => return Op::FAdd.index()..Op::ALL.len(),
            "phi" => Opcode::Phi,
            "switch" => Opcode::Switch,
            "call" => Opcode::Call,
            "vector" => Opcode::Vector(VectorOp::Build),
            "memory" => Opcode::Memory(MemoryOp::Copy),
            _ => opcode_named(name, Some(isa))
                .unwrap_or_else(|| panic!("there is no opcode `{name}`")),
        };
        key(opcode)..key(opcode) + 1
    })
}
