//! The names that rules give opcodes, and small numbers for them, by which rules are indexed.

use lockstep_ir::Op;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Behaviour, Isa, Opcode, Packed};
use lockstep_ir::vector::VectorOp;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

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

pub(crate) const OTHERS: [(&str, Opcode); 21] = [
    ("pool", Opcode::PoolLoad),
    ("constant", Opcode::Constant),
    ("frame", Opcode::FrameIndex),
    ("global", Opcode::GlobalValue),
    ("load", Opcode::Load(Extension::None)),
    ("zextload", Opcode::Load(Extension::Zero)),
    ("sextload", Opcode::Load(Extension::Sign)),
    ("store", Opcode::Store),
    ("brcond", Opcode::Branch),
    ("extract", Opcode::Vector(VectorOp::Extract)),
    ("insert", Opcode::Vector(VectorOp::Insert)),
    ("shuffle", Opcode::Vector(VectorOp::Shuffle)),
    ("reduce_add", Opcode::Vector(VectorOp::Reduce(Op::Add))),
    ("reduce_mul", Opcode::Vector(VectorOp::Reduce(Op::Mul))),
    ("reduce_and", Opcode::Vector(VectorOp::Reduce(Op::And))),
    ("reduce_or", Opcode::Vector(VectorOp::Reduce(Op::Or))),
    ("reduce_xor", Opcode::Vector(VectorOp::Reduce(Op::Xor))),
    ("reduce_smin", Opcode::Vector(VectorOp::Reduce(Op::SMin))),
    ("reduce_smax", Opcode::Vector(VectorOp::Reduce(Op::SMax))),
    ("reduce_umin", Opcode::Vector(VectorOp::Reduce(Op::UMin))),
    ("reduce_umax", Opcode::Vector(VectorOp::Reduce(Op::UMax))),
];

pub fn opcode_named(name: &str, isa: Option<&'static Isa>) -> Option<Opcode> {
    static GENERIC: LazyLock<FxHashMap<&str, Opcode>> = LazyLock::new(|| {
        Op::ALL.iter().map(|&op| (op.name(), Opcode::Op(op))).chain(OTHERS).collect()
    });
    if name.starts_with(char::is_uppercase) {
        return isa?.instr_named(name).map(Opcode::Target);
    }
    GENERIC.get(name).copied()
}

pub(crate) const PREDICATES: &[&str] =
    &["eq", "ne", "ult", "uge", "ugt", "ule", "slt", "sge", "sgt", "sle"];

pub fn accesses_memory(opcode: Opcode) -> bool {
    match opcode {
        Opcode::Target(instr) => matches!(instr.behaviour, Behaviour::Load | Behaviour::Store),
        _ => matches!(opcode, Opcode::Load(_) | Opcode::Store),
    }
}
