//! `<16 x s8>` in a vector register: how lanes get in and out, and shuffles as table lookups.

use crate::editor::{Build, Editor, Regs};
use crate::legality::Query;
use crate::rules::{Native, Table};
use lockstep_ir::mir::{Inst, Opcode, Reg, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, Op};

pub(super) const BUILD: Native =
    Native::new("aarch64-build-vector", &[Table::Custom], "vector", build);
pub(super) const SPLIT: Native =
    Native::new("aarch64-split-vector", &[Table::Custom], "vector", split);
pub(super) const SHUFFLE: Native =
    Native::new("aarch64-shuffle-by-table", &[Table::Custom], "vector", shuffle);

const LANES: u32 = 16;
const REGISTER: Type = Type::Float(8 * LANES);

/// Whether each of the instruction's vectors fills a register.
fn is_held(query: &Query<'_>) -> bool {
    query.types().all(|ty| !ty.is_vector() || query.function.isa.holds(ty))
}

pub(super) fn is_legal(query: &Query<'_>) -> bool {
    let (function, data) = (query.function, query.data);
    is_held(query)
        && match data.opcode {
            Opcode::Load(_) | Opcode::Store if !query.is_aligned_as_asked() => false,
            Opcode::Load(_) | Opcode::Phi | Opcode::Op(Op::Freeze) => true,
            // Storing the lanes costs less than putting them together.
            Opcode::Store => function[function.def(data.reg(0))].opcode != VectorOp::Build.into(),
            Opcode::Op(Op::Bitcast) => query.types().any(|ty| ty == REGISTER),
            _ => false,
        }
}

pub(super) fn is_custom(query: &Query<'_>) -> bool {
    use VectorOp::{Build, Shuffle, Split};
    is_held(query)
        && matches!(query.data.opcode, Opcode::Constant | Opcode::Vector(Build | Split | Shuffle))
}

/// The bits of a vector, with its poison lanes kept from spoiling the rest.
fn bits_of(e: &mut Editor<'_>, vector: Reg) -> Reg {
    let frozen = e.unary(Op::Freeze, vector);
    e.cast(frozen, REGISTER)
}

fn build(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = e[inst].clone();
    let bits = match data.opcode {
        Opcode::Constant => e.typed_bits(REGISTER, data.imm(0).clone()),
        Opcode::Vector(VectorOp::Build) => {
            let frozen: Regs = data.uses().map(|lane| e.unary(Op::Freeze, lane)).collect();
            let words = e.regroup(&frozen, Type::vector(2, Type::Scalar(64)));
            e.op(Op::Merge, REGISTER, &words)
        }
        _ => return None,
    };
    e.finish_cast(inst, bits)
}

fn split(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let vector = (e[inst].opcode == VectorOp::Split.into()).then(|| e[inst].reg(0))?;
    let bits = bits_of(e, vector);
    let words = e.unmerge(bits, 64);
    let lanes = e.regroup(&words, e.ty(vector));
    e.finish(inst, &lanes)
}

/// One lookup for each operand that gives a lane. An index past the table keeps the earlier result.
fn shuffle(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = (e[inst].opcode == VectorOp::Shuffle.into()).then(|| e[inst].clone())?;
    let mut result = e.typed_bits(REGISTER, Bits::zero(8 * LANES));
    for (source, first) in data.uses().zip([0, LANES]) {
        let own =
            |lane: &Option<u32>| lane.map(|it| it.wrapping_sub(first)).filter(|&it| it < LANES);
        if data.mask().iter().any(|lane| own(lane).is_some()) {
            let bytes: Vec<u8> =
                data.mask().iter().map(|lane| own(lane).map_or(255, |it| it as u8)).collect();
            let indices = e.typed_bits(REGISTER, Bits::from_le_bytes(8 * LANES, &bytes));
            let table = bits_of(e, source);
            result = e.op(Op::TableLookup, REGISTER, &[result, table, indices]);
        }
    }
    e.finish_cast(inst, result)
}
