//! Short `memcpy`, `memmove` and `memset` as plain loads and stores.

use crate::editor::{Build, Editor, Regs};
use crate::rules::{Native, Table};
use lockstep_ir::llvm::{Extension, MemoryOp};
use lockstep_ir::mir::{Access, Inst, Opcode, Type};
use lockstep_ir::{Bits, Op};

pub(crate) const STEPS: &[Native] = &[
    Native::new("inline-copy", &[Table::Early], "memory", |e, inst| copy(e, inst, MAX_PIECES)),
    Native::new("inline-memset", &[Table::Early], "memory", |e, inst| set(e, inst, MAX_PIECES)),
];

const MAX_PIECES: usize = 8;

/// Either step, with another limit on the pieces.
pub(crate) fn as_accesses(e: &mut Editor<'_>, inst: Inst, most: usize) -> Option<()> {
    copy(e, inst, most).or_else(|| set(e, inst, most))
}

/// The offset and access of each piece, largest first, if there are few enough.
fn pieces(e: &mut Editor<'_>, inst: Inst, most: usize) -> Option<Vec<(u64, Access)>> {
    let whole = e[inst].access.filter(|access| !access.volatile)?;
    let length = e.constant(e[inst].reg(2))?.saturating_u32();
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < length {
        let sizes = [8, 4, 2, 1].into_iter().filter(|&bytes| bytes <= length - offset);
        let access =
            sizes.map(|bytes| whole.part(offset, bytes)).find(|&access| e.is_one_access(access))?;
        pieces.push((offset.into(), access));
        offset += access.bytes;
        if pieces.len() > most {
            return None;
        }
    }
    Some(pieces)
}

/// All the loads come first, which is right for ranges that overlap.
fn copy(e: &mut Editor<'_>, inst: Inst, most: usize) -> Option<()> {
    (e[inst].opcode != Opcode::Memory(MemoryOp::Set)).then_some(())?;
    let (pieces, destination, source) = (pieces(e, inst, most)?, e[inst].reg(0), e[inst].reg(1));
    let load = |&(offset, access): &(u64, Access)| {
        let address = e.offset(source, offset);
        e.load(Type::Scalar(access.bytes * 8), Extension::None, address, access)
    };
    let values: Regs = pieces.iter().map(load).collect();
    for ((offset, access), value) in pieces.into_iter().zip(values) {
        let address = e.offset(destination, offset);
        e.store(value, address, access);
    }
    e.finish(inst, &[])
}

fn set(e: &mut Editor<'_>, inst: Inst, most: usize) -> Option<()> {
    (e[inst].opcode == Opcode::Memory(MemoryOp::Set)).then_some(())?;
    let (pieces, destination) = (pieces(e, inst, most)?, e[inst].reg(0));
    let byte = e.resize(e[inst].reg(1), 8, Extension::Zero);
    let width = pieces.iter().map(|(_, access)| access.bytes * 8).max().unwrap_or(8);
    let byte = e.resize(byte, width, Extension::Zero);
    let pattern = e.with_bits(Op::Mul, byte, Bits::new(width, u64::MAX / 255));
    for (offset, access) in pieces {
        let (value, address) =
            (e.resize(pattern, access.bytes * 8, Extension::None), e.offset(destination, offset));
        e.store(value, address, access);
    }
    e.finish(inst, &[])
}
