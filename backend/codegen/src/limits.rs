//! Refuses a function whose cost would be out of all proportion to its text, before any of that
//! cost is spent. `docs/input.md` states the limits.

use crate::analysis::Loops;
use lockstep_ir::mir::{Function, InstData, Opcode, Type};
use lockstep_ir::{Op, Unsupported};

/// What each instruction may cost without being counted, so that ordinary code has no limit.
const FREE_OPERATIONS: u64 = 64;
const MAX_OPERATIONS: u64 = 1 << 17;
/// These take an instruction or two for each word. Shifts, counts and the rest take many.
#[rustfmt::skip]
const SIMPLE: [Op; 14] = [
    Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Select, Op::Copy, Op::Freeze, Op::Bitcast,
    Op::Trunc, Op::ZExt, Op::SExt, Op::Merge, Op::Unmerge,
];
const LONG_SEQUENCE: u64 = 8;
const MAX_LOOP_DEPTH: u32 = 1024;

pub(crate) fn check(function: &Function) -> Result<(), Unsupported> {
    check_nesting(function)?;
    check_expansion(function)
}

/// The counter of each loop is live in all those inside it, and the register allocator visits each
/// live value in each block.
fn check_nesting(function: &Function) -> Result<(), Unsupported> {
    if function.block_capacity() <= MAX_LOOP_DEPTH as usize {
        return Ok(());
    }
    let loops = Loops::new(&function.graph());
    match function.blocks().map(|block| loops.depth(block)).max().unwrap_or(0) {
        ..=MAX_LOOP_DEPTH => Ok(()),
        depth => Err(Unsupported::new(format!(
            "loops nested {depth} deep, over the limit of {MAX_LOOP_DEPTH}"
        ))),
    }
}

/// Legalization does an operation lane by lane and word by word, so one instruction on a long
/// vector or array of wide integers can become millions.
fn check_expansion(function: &Function) -> Result<(), Unsupported> {
    // That is what three lanes of two words cost.
    const MOST_IN_128_BITS: u64 = 6 * LONG_SEQUENCE;
    let is_small = |ty: Type| ty.width() <= 128 && u64::from(ty.lanes()) <= MOST_IN_128_BITS;
    let has_few = function.inst_capacity() as u64 * MOST_IN_128_BITS
        <= MAX_OPERATIONS + function.origin.instructions as u64 * FREE_OPERATIONS;
    if function.types().all(|ty| is_small(ty) && (has_few || !ty.is_vector())) {
        return Ok(());
    }
    let costs = || function.all_insts().map(|inst| operations(function, &function[inst]));
    let mut excess = costs().map(|cost| cost.saturating_sub(FREE_OPERATIONS)).sum::<u64>();
    // Translation has made an instruction of each member of an aggregate.
    if let written @ 1.. = function.origin.instructions as u64 {
        excess = excess.max(costs().sum::<u64>().saturating_sub(written * FREE_OPERATIONS));
    }
    match excess {
        ..=MAX_OPERATIONS => Ok(()),
        total => Err(Unsupported::new(format!(
            "vectors and wide integers that need {total} operations on words, over the limit of \
             {MAX_OPERATIONS} for a function"
        ))),
    }
}

/// About how many operations on words `data` becomes.
fn operations(function: &Function, data: &InstData) -> u64 {
    let weigh = |words: u64| match data.op() {
        Some(Op::Mul | Op::UMulH | Op::SMulH | Op::UMulO | Op::SMulO) => words * words,
        Some(op) if words > 1 && !SIMPLE.contains(&op) => words * LONG_SEQUENCE,
        _ => words,
    };
    let size = |reg| {
        let ty = function.ty(reg);
        let words = u64::from(ty.lane().width().div_ceil(function.isa.layout.pointer_width));
        u64::from(ty.lanes()) * weigh(words)
    };
    let sizes = data.defs.iter().copied().chain(data.uses()).map(size);
    match data.opcode {
        // Each of their values is moved on its own, and stands in the text on its own.
        Opcode::Phi | Opcode::Call | Opcode::Entry | Opcode::Return => {
            sizes.map(|size| size.saturating_sub(FREE_OPERATIONS)).sum()
        }
        _ => sizes.max().unwrap_or(0),
    }
}
