//! Vectors: brings them to those that the target's registers hold, or else takes them apart.
//!
//! A long vector is split into *parts* that fill a register, and a short one is padded with lanes
//! that do not matter. A vector of truth values becomes a *mask*, whose lanes are all ones or zero.
//! Two more kinds of glue say so: a *join* is a shuffle that lays parts end to end, and a *condition*
//! is a mask truncated to one bit. Glue is never legalized. Its users look through it, and it dies.
//!
//! A step here declines what it has no good way to do, and [`scalarize`] comes last.

pub(super) mod lanes;
pub(super) mod masks;
pub(super) mod memory;
pub(super) mod operations;
mod parts;
pub(super) mod scalarize;

use crate::editor::Editor;
use crate::legality::Action;
use crate::rules::Table;
use lockstep_ir::Op;
use lockstep_ir::mir::{Inst, InstData, Opcode, Reg, Type, Use};
use lockstep_ir::vector::VectorOp;

const FEWER: &[Table] = &[Table::FewerElements];

/// The validator looks at all of a join for each step that looks through it.
const MAX_LANES: u32 = 256;

fn require(e: &Editor<'_>, inst: Inst, opcode: impl Into<Opcode>) -> Option<InstData> {
    (e[inst].opcode == opcode.into()).then(|| e[inst].clone())
}

/// Whether it is a vector that can be kept in parts.
fn has_parts(e: &Editor<'_>, ty: Type) -> bool {
    (2..=MAX_LANES).contains(&ty.lanes()) && e.isa.has_lanes_of(ty.lane())
}

/// Whether it is a vector that can be kept as a mask.
fn has_mask(e: &Editor<'_>, ty: Type) -> bool {
    ty.lane() == Type::Scalar(1) && has_parts(e, integers(ty, 8))
}

/// As many lanes as `ty` has, each an integer of `width` bits.
fn integers(ty: Type, width: u32) -> Type {
    Type::vector(ty.lanes(), Type::Scalar(width))
}

fn is_join(e: &Editor<'_>, inst: Inst) -> bool {
    let data = &e[inst];
    data.opcode == VectorOp::Shuffle.into()
        && has_parts(e, e.ty(data.defs[0]))
        && !e.isa.holds(e.ty(data.defs[0]))
        && (0..).zip(data.mask()).all(|(lane, &source)| source == Some(lane))
}

fn is_condition(e: &Editor<'_>, inst: Inst) -> bool {
    let data = &e[inst];
    data.op() == Some(Op::Trunc)
        && has_mask(e, e.ty(data.defs[0]))
        && has_parts(e, e.ty(data.reg(0)))
}

fn is_mask_promise(e: &Editor<'_>, inst: Inst) -> bool {
    e[inst].op() == Some(Op::AssertSExt) && e[inst].imm(1).is_one()
}

/// Whether a user can look through the definition of `reg`, or need not.
fn is_ready(e: &Editor<'_>, reg: Reg) -> bool {
    let def = e.def(reg);
    e.isa.holds(e.ty(reg))
        || matches!(e[def].opcode, Opcode::Constant | Opcode::Vector(VectorOp::Build))
        || is_join(e, def)
        || is_condition(e, def)
}

/// Whether an illegal instruction on vectors must stay as it is: glue until its users have looked
/// through it, and what looks through glue until that is there.
pub(super) fn waits(e: &Editor<'_>, inst: Inst) -> bool {
    let data = &e[inst];
    let users = || e.uses(data.defs[0]).iter().map(|site: &Use| site.inst);
    match data.opcode {
        Opcode::Constant | Opcode::Vector(VectorOp::Build) => {
            !e.isa.holds(e.ty(data.defs[0])) || users().any(|it| e.action(it) != Action::Legal)
        }
        Opcode::Vector(VectorOp::Shuffle) if has_parts(e, e.ty(data.defs[0])) => {
            is_join(e, inst) || !data.uses().all(|it| is_ready(e, it))
        }
        Opcode::Vector(VectorOp::Split) => {
            let ty = e.ty(data.reg(0));
            (has_parts(e, ty) || has_mask(e, ty)) && !is_ready(e, data.reg(0))
        }
        Opcode::Op(Op::SExt) => has_mask(e, e.ty(data.reg(0))) && !is_ready(e, data.reg(0)),
        _ if is_mask_promise(e, inst) => users().all(|it| is_condition(e, it)),
        _ => is_condition(e, inst),
    }
}
