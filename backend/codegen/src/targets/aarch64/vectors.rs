//! Which instructions on vectors the vector unit has.

use super::shuffles;
use crate::legality::Query;
use lockstep_ir::mir::{Opcode, Reg, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Op, Shape};

fn is_held(query: &Query<'_>) -> bool {
    query.types().all(|ty| query.function.isa.holds(ty))
}

pub(super) fn is_legal(query: &Query<'_>) -> bool {
    let (function, data) = (query.function, query.data);
    let is_lane = |index: Reg| {
        let lanes = function.ty(data.reg(0)).lanes();
        function.constant(index).is_some_and(|it| it.saturating_u32() < lanes)
    };
    is_held(query)
        && match data.opcode {
            Opcode::Load(_) | Opcode::Store if !query.is_aligned_as_asked() => false,
            Opcode::Load(_) | Opcode::Phi | Opcode::Constant | Opcode::PoolLoad => true,
            Opcode::Store => data.is_volatile() || !is_stored_by_lanes(query),
            Opcode::Op(op) => has_operation(query, op),
            Opcode::Vector(VectorOp::Extract) => {
                let is_widened = function.ty(data.reg(0)).lane() != function.ty(data.defs[0]);
                let source = &function[function.def(data.reg(0))];
                is_lane(data.reg(1)) && (is_widened || source.opcode != VectorOp::Build.into())
            }
            Opcode::Vector(VectorOp::Insert) => is_lane(data.reg(2)),
            Opcode::Vector(VectorOp::Shuffle) => shuffles::has_instruction(function, data),
            Opcode::Vector(VectorOp::Reduce(op)) => match (op, function.ty(data.reg(0))) {
                (Op::Add, ty) if ty.lane() == Type::Scalar(64) => true,
                (Op::Add | Op::SMin | Op::SMax | Op::UMin | Op::UMax, ty) => ty.lanes() >= 4,
                _ => false,
            },
            _ => false,
        }
}

/// Storing a few words costs less than putting them together.
fn is_stored_by_lanes(query: &Query<'_>) -> bool {
    let (function, value) = (query.function, query.data.reg(0));
    let (source, lanes) = (&function[function.def(value)], function.ty(value).lanes());
    source.opcode == VectorOp::Build.into()
        && function.uses(value).len() == 1
        && (lanes == 2 || lanes == 4 && source.reg(0) != source.reg(1))
}

fn has_operation(query: &Query<'_>, op: Op) -> bool {
    use Op::*;
    let [to, from] = [query.data.defs[0], query.data.reg(0)].map(|it| query.function.ty(it));
    let (shape, keeps_width) = (op.shape(), query.types().all(|it| it.width() == to.width()));
    if shape.takes_floats() && !from.lane().is_float()
        || shape.gives_float() && !to.lane().is_float()
    {
        return false;
    }
    match op {
        Freeze | Bitcast | PtrAdd | Add | Sub | Mul | And | Or | Xor | Abs | Ctpop | BitReverse
        | SMin | SMax | UMin | UMax | UAddSat | SAddSat | USubSat | SSubSat | SExtInReg => true,
        FAdd | FSub | FMul | FDiv | Fma | FNeg | FAbs | Sqrt | MinNum | MaxNum | Minimum
        | Maximum | Floor | Ceil | FTrunc | Round | RoundEven | Rint | NearbyInt => true,
        Shl | LShr | AShr | ICmp(_) | PtrToInt | IntToPtr => keeps_width,
        FCmp => keeps_width && query.compares(),
        Ctlz => to.lane().width() < 64,
        BSwap => to.lane().width() > 8,
        Select => from == Type::Scalar(32),
        // Both are held, so one is twice as long as the other.
        ZExt | SExt | Trunc | FPExt | FPTrunc => true,
        _ => matches!(shape, Shape::FloatToInt | Shape::IntToFloat) && keeps_width,
    }
}

/// Whether the shared rules should write it with other operations on the same vectors.
pub(super) fn is_lowered(query: &Query<'_>) -> bool {
    use Op::*;
    let (isa, data) = (query.function.isa, query.data);
    let Some((op, ty)) = data.op().zip(query.types().next()) else { return false };
    let is_alike = data.uses().all(|it| query.function.ty(it) == ty);
    let width = ty.lane().width();
    is_alike
        && ty.lanes() > 1
        && isa.has_lanes_of(ty.lane())
        && match op {
            RotL | RotR | FShl | FShr | ZExtInReg | UAddO | USubO | SAddO | SSubO => true,
            Cttz | CttzNonZero | CtlzNonZero | UMulH | SMulH => width < 64,
            CopySign | FMulAdd => ty.lane().is_float() && isa.holds(ty),
            _ => false,
        }
}

pub(super) fn is_custom(query: &Query<'_>) -> bool {
    query.data.opcode == VectorOp::Shuffle.into() && is_held(query)
}
