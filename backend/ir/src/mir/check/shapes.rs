//! The types that operations, vector operations, effects and library routines take and give.

use super::operands::MAX_REGISTER_WIDTH;
use super::operands::Sort::{self, Imm, Mask, Reg};
use crate::mir::Type::{self, Float, Pointer, Scalar};
use crate::mir::{Isa, Packed};
use crate::semantics::Format;
use crate::vector::VectorOp;
use crate::{Atomic, Effect, Op, Shape};
use smallvec::SmallVec;

pub(super) fn fits(op: Op, defs: &[Sort], operands: &[Sort]) -> bool {
    if let (Op::Bitcast, [Reg(to)], [Reg(from)]) = (op, defs, operands) {
        return to.width() == from.width() && !to.lane().is_pointer() && !from.lane().is_pointer();
    }
    let all = || defs.iter().chain(operands);
    let Some(&Reg(vector)) = all().find(|sort| matches!(sort, Reg(ty) if ty.is_vector())) else {
        return fits_scalars(op, defs, operands);
    };
    let has_lanes = |(index, sort): (usize, &Sort)| match sort {
        Reg(ty) if ty.is_vector() => ty.lanes() == vector.lanes(),
        Reg(_) => op == Op::Select && index == 1,
        _ => true,
    };
    let lane = |sort: &Sort| if let Reg(ty) = sort { Reg(ty.lane()) } else { *sort };
    let lanes: SmallVec<[Sort; 5]> = all().map(lane).collect();
    !matches!(op, Op::Merge | Op::Unmerge | Op::TableLookup)
        && all().enumerate().all(has_lanes)
        && fits_scalars(op, &lanes[..defs.len()], &lanes[defs.len()..])
}

/// Whether `op` works on lanes of these widths: the result's, and then each operand's.
pub(in crate::mir) fn fits_lanes(op: Op, widths: &[u32]) -> bool {
    let mut sorts: SmallVec<[Sort; 4]> = widths.iter().map(|&it| Reg(Scalar(it))).collect();
    if op.shape().has_immediate() {
        sorts[widths.len() - 1] = Imm(widths[widths.len() - 1]);
    }
    fits_scalars(op, &sorts[..1], &sorts[1..])
}

pub(super) fn fits_packed(isa: &Isa, packed: Packed, defs: &[Sort], operands: &[Sort]) -> bool {
    let all = || defs.iter().chain(operands);
    let width = |sort: &Sort| match *sort {
        Reg(Scalar(width) | Float(width)) | Imm(width) => width,
        _ => 0,
    };
    let widths: SmallVec<[u32; 4]> = all().map(width).collect();
    let immediate = packed.has_immediate().then_some(operands.len());
    let fits = |(index, (sort, count)): (usize, (&Sort, u32))| match sort {
        Imm(_) => immediate == Some(index),
        _ => immediate != Some(index) && (count == 1 || matches!(sort, Reg(Float(_)))),
    };
    defs.len() == 1
        && packed.is_held(isa, &widths)
        && packed.counts(&widths).is_some_and(|counts| all().zip(counts).enumerate().all(fits))
}

fn fits_scalars(op: Op, defs: &[Sort], operands: &[Sort]) -> bool {
    match (op, defs, operands) {
        _ if op.is_float() => fits_floats(op.shape(), defs, operands),
        (Op::Copy | Op::Freeze, [result], [a]) => a == result,
        (Op::Select, [result], [Reg(Scalar(_)), a, b]) => a == result && b == result,
        (Op::ICmp(_), [Reg(Scalar(_))], [a @ Reg(Scalar(_) | Pointer(_)), b]) => a == b,
        (Op::BSwap, [Reg(Scalar(width))], _) if width % 8 != 0 => false,
        (Op::PtrToInt, [Reg(Scalar(_))], [Reg(Pointer(_))])
        | (Op::IntToPtr, [Reg(Pointer(_))], [Reg(Scalar(_))]) => true,
        (Op::PtrAdd, [Reg(Pointer(width))], [Reg(Pointer(_)), Reg(Scalar(offset))]) => {
            width == offset
        }
        (Op::Merge, [Reg(Float(whole))], parts) | (Op::Unmerge, parts, [Reg(Float(whole))]) => {
            are_parts(parts, *whole)
        }
        (_, [t @ Reg(Scalar(width)), others @ ..], _) => match (op.shape(), others, operands) {
            (Shape::Unary, [], [_])
            | (Shape::Binary, [], [_, _])
            | (Shape::Ternary, [], [_, _, _])
            | (Shape::Overflow, [Reg(Scalar(_))], [_, _]) => repeats(operands, &[*t]),
            (Shape::Carry, [Reg(Scalar(_))], [a, b, Reg(Scalar(_))]) => a == t && b == t,
            (Shape::Shift, [], [a, Reg(Scalar(_))]) => a == t,
            (Shape::Compare, [], [a @ Reg(Scalar(_)), b]) => a == b && *width >= 2,
            (Shape::Extend, [], [Reg(Scalar(from))]) => from < width,
            (Shape::Truncate, [], [Reg(Scalar(from))]) => from > width,
            (Shape::InRegister, [], [a, Imm(count)]) => a == t && count == width,
            (Shape::Merge, [], _) => are_parts(operands, *width),
            (Shape::Unmerge, _, [Reg(Scalar(whole))]) => are_parts(defs, *whole),
            _ => false,
        },
        _ => false,
    }
}

/// LLVM's own MIR keeps floats in scalars.
fn may_be_float(ty: Type) -> bool {
    matches!(ty, Scalar(width) | Float(width) if Format::WIDTHS.contains(&width))
}

fn fits_floats(shape: Shape, defs: &[Sort], operands: &[Sort]) -> bool {
    let (&[Reg(to)], &[Reg(from), ref rest @ ..]) = (defs, operands) else { return false };
    let is = |ty: Type, float: bool| if float { may_be_float(ty) } else { matches!(ty, Scalar(_)) };
    is(to, shape.gives_float())
        && is(from, shape.takes_floats())
        && match (shape, rest) {
            (Shape::FloatUnary, []) | (Shape::FloatBinary, [_]) | (Shape::FloatTernary, [_, _]) => {
                repeats(operands, defs)
            }
            (Shape::FloatCompare, [other, Imm(4)]) => *other == Reg(from),
            (Shape::FloatExtend, []) => from.width() < to.width(),
            (Shape::FloatTruncate, []) => from.width() > to.width(),
            (Shape::FloatClass, [Imm(10)]) | (Shape::FloatToInt | Shape::IntToFloat, []) => true,
            _ => false,
        }
}

/// `is_legal` says that types are, so that a narrow lane travels in a scalar of 32 bits.
pub(super) fn fits_vector(op: VectorOp, is_legal: bool, defs: &[Sort], operands: &[Sort]) -> bool {
    let carries = |sort: &Sort, vector: &Type| {
        is_legal && *sort == Reg(Scalar(32)) && matches!(vector.lane(), Scalar(8 | 16))
    };
    let are_lanes = |lanes: &[Sort], vector: &Type, count: u32| {
        let is_carried = matches!(lanes, [only] if carries(only, vector));
        vector.is_vector()
            && lanes.len() == count as usize
            && (is_carried || repeats(lanes, &[Reg(vector.lane())]))
    };
    match (op, defs, operands) {
        (VectorOp::Build, [Reg(vector)], lanes) | (VectorOp::Split, lanes, [Reg(vector)]) => {
            are_lanes(lanes, vector, vector.lanes())
        }
        (VectorOp::Extract, lane, [Reg(vector), Reg(Scalar(_))]) => are_lanes(lane, vector, 1),
        (VectorOp::Insert, [result], [old @ Reg(vector), lane, Reg(Scalar(_))]) => {
            result == old && are_lanes(&[*lane], vector, 1)
        }
        (VectorOp::Shuffle, [Reg(result)], [a @ Reg(source), b, Mask(lanes)]) => {
            a == b
                && source.is_vector()
                && result.lanes() as usize == *lanes
                && *result == Type::vector(*lanes as u32, source.lane())
        }
        (VectorOp::Reduce(op), [total], [start @ .., Reg(vector)]) => {
            VectorOp::REDUCTIONS.iter().any(|row| row.0 == op)
                && are_lanes(defs, vector, 1)
                && are_lanes(start, vector, matches!(op, Op::FAdd | Op::FMul).into())
                && fits_scalars(op, defs, &[*total; 2])
        }
        _ => false,
    }
}

pub(super) fn fits_effect(effect: Effect, address: Sort, defs: &[Sort], operands: &[Sort]) -> bool {
    let is_word = |sort: &Sort| matches!(sort, Reg(Scalar(_) | Pointer(_)));
    match (effect, defs, operands) {
        (Effect::Atomic(atomic, _), _, [at, values @ ..]) => {
            *at == address && fits_atomic(atomic, defs, values)
        }
        (Effect::Fence(_), [], []) => true,
        (Effect::Barrier, ..) => operands.starts_with(defs) && operands.iter().all(is_word),
        (Effect::Allocate(align), [at @ Reg(ty)], [bytes]) => {
            align <= 30 && *at == address && *bytes == Reg(Scalar(ty.width()))
        }
        (Effect::Unwound, [Reg(Scalar(way)), at @ Reg(ty), Reg(Scalar(32))], _) => {
            *at == address && *way == ty.width()
        }
        (Effect::StackSave | Effect::ReturnAddress, [at], [])
        | (Effect::StackRestore | Effect::VaStart, [], [at]) => *at == address,
        (Effect::VaCopy, [], both) => both == [address; 2],
        _ => false,
    }
}

fn fits_atomic(atomic: Atomic, defs: &[Sort], values: &[Sort]) -> bool {
    const PAIR: [Sort; 2] = [Reg(Scalar(64)); 2];
    match (atomic, defs, values) {
        (Atomic::Load, pair, []) | (Atomic::Store, [], pair) if pair == PAIR => true,
        (Atomic::CompareExchange, pair, _) if pair == PAIR => values == [PAIR; 2].as_flattened(),
        (Atomic::Load, [Reg(ty)], []) | (Atomic::Store, [], [Reg(ty)]) => !ty.is_vector(),
        (Atomic::CompareExchange, [old] | [old, Reg(Scalar(1))], [_, _]) => {
            matches!(old, Reg(Scalar(_) | Pointer(_))) && repeats(values, &[*old])
        }
        (Atomic::Exchange, [Reg(ty)], _) => !ty.is_vector() && values == defs,
        (Atomic::Nand, [Reg(Scalar(_))], _) => values == defs,
        (Atomic::Update(op), [old], _) => {
            Atomic::UPDATES.iter().any(|row| row.0 == atomic)
                && values == defs
                && fits_scalars(op, defs, &[*old; 2])
        }
        _ => false,
    }
}

/// Each operand and the result are one float, or like words.
pub(super) fn fits_routine(op: Op, defs: &[Sort], mut parts: &[Sort]) -> bool {
    let width =
        |sort: &Sort| if let Reg(ty @ (Scalar(_) | Float(_))) = sort { ty.width() } else { 0 };
    let total = |sorts: &[Sort]| sorts.iter().map(|sort| u64::from(width(sort))).sum::<u64>();
    let whole = |sorts: &[Sort]| {
        let total =
            u32::try_from(total(sorts)).ok().filter(|it| (1..=MAX_REGISTER_WIDTH).contains(it));
        total.filter(|_| repeats(sorts, &sorts[..1])).map(|total| Reg(Scalar(total)))
    };
    let Some(count) = op.routine_operands() else { return false };
    let (each, mut operands) = (total(parts) / u64::from(count), SmallVec::<[Sort; 3]>::new());
    while let Some(first) = parts.first() {
        let length = each.checked_div(width(first).into()).unwrap_or(0) as usize;
        let Some(operand) = parts.get(..length).and_then(whole) else { return false };
        operands.push(operand);
        parts = &parts[length..];
    }
    whole(defs).is_some_and(|result| fits_scalars(op, &[result], &operands))
}

pub(super) fn repeats(sorts: &[Sort], pattern: &[Sort]) -> bool {
    sorts.chunks(pattern.len()).all(|chunk| chunk == pattern)
}

/// Whether these are two or more like scalars that make up `whole` bits.
fn are_parts(parts: &[Sort], whole: u32) -> bool {
    let [Reg(Scalar(width)), _, ..] = *parts else { return false };
    repeats(parts, &parts[..1]) && width as usize * parts.len() == whole as usize
}
