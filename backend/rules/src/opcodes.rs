//! The names that rules give opcodes.

use lockstep_ir::Op;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Behaviour, Isa, Opcode};
pub use lockstep_ir::mir::{KEYS, key};
use lockstep_ir::vector::VectorOp;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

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
