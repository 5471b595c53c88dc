//! What the targets' steps in Rust share: rows by name, and a bounded look along a block.

use crate::editor::{Build, Editor};
use lockstep_ir::mir::{Access, Function, Inst, InstData, Opcode, Operand, OperandKind, Reg, Type};
use smallvec::SmallVec;

/// How many instructions a step looks at, which keeps a pass linear.
const WINDOW: usize = 24;

pub(super) fn name(function: &Function, inst: Inst) -> &'static str {
    function[inst].opcode.name()
}

/// The instructions just before `inst`, nearest first.
pub(super) fn before(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> + '_ {
    std::iter::successors(function.previous(inst), |&inst| function.previous(inst)).take(WINDOW)
}

/// The instructions just after `inst`, nearest first.
pub(super) fn after(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> + '_ {
    std::iter::successors(function.next(inst), |&inst| function.next(inst)).take(WINDOW)
}

/// The instructions that use `reg`, unless they are too many to look at.
pub(super) fn users(function: &Function, reg: Reg) -> Option<SmallVec<[Inst; 4]>> {
    let uses = function.uses(reg);
    (uses.len() <= WINDOW).then(|| uses.iter().map(|site| site.inst).collect())
}

/// Whether `reg`, which is defined in the block of `inst`, could be defined just after it.
pub(super) fn is_used_only_after(function: &Function, reg: Reg, inst: Inst) -> bool {
    let comes_later = |user: Inst| {
        function[user].opcode == Opcode::Phi
            || function.block_of(user) != function.block_of(inst)
            || function.sequence(user) > function.sequence(inst)
    };
    users(function, reg).is_some_and(|users| users.into_iter().all(comes_later))
}

/// Builds the row with this name, and returns its results.
pub(super) fn build<const N: usize>(
    e: &mut Editor<'_>,
    row: &str,
    widths: [u32; N],
    operands: impl IntoIterator<Item = Operand>,
    access: Option<Access>,
) -> [Reg; N] {
    let instr = e.isa.instr_named(row).expect("the table has the row");
    let results: [Reg; N] = std::array::from_fn(|index| match instr.defs[index] {
        OperandKind::Float(_) => e.new_reg(Type::Float(widths[index])),
        _ => e.new_reg(Type::Scalar(widths[index])),
    });
    e.insert(InstData { access, ..InstData::new(Opcode::Target(instr), &results, operands) });
    results
}
