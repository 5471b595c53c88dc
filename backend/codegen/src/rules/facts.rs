//! What the instruction that defines a value tells of its poison and of its class as a float.

use crate::editor::Editor;
use lockstep_ir::mir::{Reg, Stage};
use lockstep_ir::{Flags, Op};

/// Classes, as `is_fpclass` numbers them.
const NANS: u32 = 0x3;
const INFINITIES: u32 = 0x204;
const NEGATIVE: u32 = 0x3c;
const NEGATIVE_ZERO: u32 = 0x20;
const SUBNORMALS: u32 = 0x90;

pub(super) fn is_not_poison(e: &mut Editor<'_>, reg: Reg) -> bool {
    e.stage >= Stage::Plain || e.constant(reg).is_some() || definition(e, reg).0 == Some(Op::Freeze)
}

/// The classes that `reg` is in only if it is poison.
pub(super) fn excluded_classes(e: &mut Editor<'_>, reg: Reg) -> u32 {
    let (op, flags) = definition(e, reg);
    let promised = |flag, classes| if flags.contains(flag) { classes } else { 0 };
    match op {
        Some(Op::SIToFP) => NANS | NEGATIVE_ZERO | SUBNORMALS,
        Some(Op::UIToFP) => NANS | NEGATIVE | SUBNORMALS,
        Some(op) if op.shape().gives_float() => {
            promised(Flags::NNAN, NANS) | promised(Flags::NINF, INFINITIES)
        }
        _ => 0,
    }
}

/// The validator is shown it, as it is shown what a pattern meets.
fn definition(e: &mut Editor<'_>, reg: Reg) -> (Option<Op>, Flags) {
    let (function, read) = e.function_and_reads();
    let inst = function.def(reg);
    read.push(inst);
    (function[inst].op(), function[inst].flags)
}
