//! The types that the operations on values take and give, on scalars and on vectors.

use super::typing::{is_pair, misfit};
use super::{Checked, WIDEST_LAYOUT, require};
use crate::llvm::Type;
use crate::llvm::text::keywords::{instruction_name, intrinsic_name, reduction_name};
use crate::vector::VectorOp;
use crate::{Op, Shape};

pub(crate) fn operation(op: Op, operands: &[Type], result: &Type) -> Checked {
    let fits = match (op, operands) {
        (Op::Freeze, [a]) => a == result,
        (Op::Copy, [a]) => a == result && !a.is_aggregate(),
        (Op::Select, [condition, a, b]) => {
            let is_condition = [None, result.lanes()].contains(&condition.lanes());
            is_condition && *condition.lane() == Type::BOOL && a == result && b == result
        }
        (Op::Bitcast, [a]) => {
            let is_bits = |ty: &Type| matches!(ty.lane(), Type::Int(_) | Type::Float(_));
            let is_as_wide = WIDEST_LAYOUT.width(a) == WIDEST_LAYOUT.width(result);
            is_bits(a) && is_bits(result) && is_as_wide && a != result
        }
        (_, [a, b]) if op.shape() == Shape::Overflow => {
            a == b && a.lane().int_width().is_some() && is_pair(result, a, &a.with_lane(Type::BOOL))
        }
        (_, [values @ .., _]) if op.shape().has_immediate() => {
            let width = if op == Op::FCmp { 4 } else { 10 };
            operands[values.len()] == Type::Int(width) && fits_by_lanes(op, values, result)
        }
        _ => fits_by_lanes(op, operands, result),
    };
    match instruction_name(op).or_else(|| intrinsic_name(op)) {
        Some(_) if fits => Ok(()),
        Some(name) => Err(misfit(name, operands, result)),
        None => Err(format!("{} exists only in MIR", op.name())),
    }
}

fn fits_by_lanes(op: Op, operands: &[Type], result: &Type) -> bool {
    use Type::{Float, Int, Ptr};
    if operands.iter().any(|ty| ty.lanes() != result.lanes()) {
        return false;
    }
    let lane = |index: usize| operands.get(index).map_or(&Type::Void, Type::lane);
    let (lanes, result) = ([lane(0), lane(1), lane(2)], result.lane());
    let Some(lanes) = lanes.get(..operands.len()) else { return false };
    let are_like_result = |count| lanes.len() == count && lanes.iter().all(|&ty| ty == result);
    match (op, lanes, result) {
        (Op::ICmp(_), [a @ (Int(_) | Ptr), b], _) => a == b && *result == Type::BOOL,
        (Op::SCmp | Op::UCmp, [Int(a), Int(b)], Int(width)) => a == b && *width >= 2,
        (Op::BSwap, [Int(a)], Int(width)) => a == width && width % 16 == 0,
        (Op::PtrToInt, [Ptr], Int(_)) | (Op::IntToPtr, [Int(_)], Ptr) => true,
        _ => match (op.shape(), lanes, result) {
            (Shape::Unary, _, Int(_)) | (Shape::FloatUnary, _, Float(_)) => are_like_result(1),
            (Shape::Binary | Shape::Shift, _, Int(_)) | (Shape::FloatBinary, _, Float(_)) => {
                are_like_result(2)
            }
            (Shape::Ternary, _, Int(_)) | (Shape::FloatTernary, _, Float(_)) => are_like_result(3),
            (Shape::Extend, [Int(from)], Int(to)) => from < to,
            (Shape::Truncate, [Int(from)], Int(to)) => from > to,
            (Shape::FloatExtend, [Float(from)], Float(to)) => from.width() < to.width(),
            (Shape::FloatTruncate, [Float(from)], Float(to)) => from.width() > to.width(),
            (Shape::FloatCompare, [Float(a), Float(b)], Int(1)) => a == b,
            (Shape::FloatClass, [Float(_)], Int(1))
            | (Shape::FloatToInt, [Float(_)], Int(_))
            | (Shape::IntToFloat, [Int(_)], Float(_)) => true,
            _ => false,
        },
    }
}

pub(super) fn vector_operation(op: VectorOp, operands: &[Type], result: &Type) -> Checked {
    let has_lanes_of = |vector: &Type, lane| vector.lanes().is_some() && vector.lane() == lane;
    let (name, fits) = match op {
        VectorOp::Extract => (
            "extractelement",
            matches!(operands, [whole, Type::Int(_)] if has_lanes_of(whole, result)),
        ),
        VectorOp::Insert => (
            "insertelement",
            matches!(operands, [whole, lane, Type::Int(_)] if whole == result && has_lanes_of(whole, lane)),
        ),
        VectorOp::Reduce(op) if reduction_name(op).is_some() => {
            let starts = usize::from(matches!(op, Op::FAdd | Op::FMul));
            let fits = operands.len() == starts + 1
                && operands[..starts].iter().all(|start| start == result)
                && has_lanes_of(&operands[starts], result)
                && matches!(
                    (op.is_float(), result),
                    (true, Type::Float(_)) | (false, Type::Int(_))
                );
            ("this reduction", fits)
        }
        _ => return Err(format!("{} exists only in MIR", op.mir_name())),
    };
    if fits { Ok(()) } else { Err(misfit(name, operands, result)) }
}

pub(super) fn shuffle(mask: &[Option<u32>], operands: &[Type], result: &Type) -> Checked {
    let is_result = |lane| result.lanes() == Some(mask.len() as u32) && result.lane() == lane;
    match operands {
        [first @ Type::Vector(lanes, lane), second] if first == second && is_result(&**lane) => {
            let is_inside = mask.iter().flatten().all(|&index| index < 2 * lanes);
            require!(is_inside, "the mask names a lane that two of {first} do not have");
            Ok(())
        }
        _ => Err(misfit("shufflevector", operands, result)),
    }
}
