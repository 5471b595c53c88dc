//! The names that rules give opcodes, and small numbers for them, by which the index of steps and the
//! legality clauses are looked up.

use lockstep_ir::Op;
use lockstep_ir::llvm::{Extension, MemoryOp};
use lockstep_ir::mir::{Function, InstData, Isa, Opcode};
use lockstep_ir::vector::VectorOp;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The number of keys for generic opcodes; a target's rows follow.
pub(crate) const KEYS: usize = Op::ALL.len() + 15;

/// A small number for an opcode. Compares share one, as do the opcodes that no step is rooted at.
#[inline]
pub(crate) fn key(isa: &Isa, opcode: Opcode) -> usize {
    let other = match opcode {
        Opcode::Op(op) => return op.index(),
        Opcode::Target(instr) => {
            return KEYS + isa.instrs.element_offset(instr).expect("a row of this target");
        }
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

/// As [`key`], but all instructions on vectors share one, since rules and most steps are for scalars.
#[inline]
pub(crate) fn key_of(function: &Function, data: &InstData) -> usize {
    key(function.isa, if function.has_vector(data) { VectorOp::Build.into() } else { data.opcode })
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
        key(isa, opcode)..key(isa, opcode) + 1
    })
}

const OTHERS: [(&str, Opcode); 9] = [
    ("pool", Opcode::PoolLoad),
    ("constant", Opcode::Constant),
    ("frame", Opcode::FrameIndex),
    ("global", Opcode::GlobalValue),
    ("load", Opcode::Load(Extension::None)),
    ("zextload", Opcode::Load(Extension::Zero)),
    ("sextload", Opcode::Load(Extension::Sign)),
    ("store", Opcode::Store),
    ("brcond", Opcode::Branch),
];

pub(crate) fn opcode_named(name: &str, isa: Option<&'static Isa>) -> Option<Opcode> {
    static GENERIC: LazyLock<FxHashMap<&str, Opcode>> = LazyLock::new(|| {
        Op::ALL.iter().map(|&op| (op.name(), Opcode::Op(op))).chain(OTHERS).collect()
    });
    if name.starts_with(char::is_uppercase) {
        return isa?.instr_named(name).map(Opcode::Target);
    }
    GENERIC.get(name).copied()
}
