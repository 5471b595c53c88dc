//! Arithmetic on `bfloat`, which is read as arithmetic on `float` between a widening and a rounding.
//!
//! A `float` has more than twice the digits, so a sum, product, quotient or root is the same rounded
//! twice as once. A fused product is not, and is refused. What only moves a `bfloat` stays as it is.

use super::body::BodyReader;
use super::expr::{Builder, Expr};
use crate::llvm::check::operation_is_well_typed;
use crate::llvm::{FloatKind, Inst, InstKind, Type};
use crate::op::float_predicate_named;
use crate::semantics::Format;
use crate::{Bits, Flags, Op, Shape};

const SINGLE: Type = Type::Float(FloatKind::Float);
const SIGN: u32 = 0x8000;
const INFINITY: u32 = 0x7f80;
const QUIET: u32 = 0x40;

impl BodyReader<'_, '_> {
    /// If other instructions stand for `inst`, it becomes the last of them.
    #[inline]
    pub fn spell_out_bfloat(&mut self, inst: &mut Inst) {
        if let InstKind::Op(op) = inst.kind
            && op.is_float()
            && let Some(last) = self.through_float(op, inst)
        {
            *inst = last;
        }
    }

    fn through_float(&mut self, op: Op, inst: &Inst) -> Option<Inst> {
        let types = inst.operands.iter().map(|it| self.type_of(it));
        (inst.ty.is_bfloat() || types.clone().any(|it| it.is_bfloat())).then_some(())?;
        let types = Vec::from_iter(types);
        operation_is_well_typed(op, &types, &inst.ty).ok()?;
        let builder = Builder::new(self.body.insts.len(), inst.ty.clone());
        let operands = inst.operands.iter().zip(&types).map(|it| builder.value(it.0.clone(), it.1));
        let result = meaning(op, inst.flags, &Vec::from_iter(operands))?;
        let (steps, last) = builder.finish(result);
        steps.into_iter().for_each(|it| _ = self.emit(it));
        if inst.promises.is_some() {
            self.reader.note_unmodelled(super::calls::INLINE_PROMISE);
        }
        Some(last)
    }
}

fn meaning<'a>(op: Op, flags: Flags, operands: &[Expr<'a>]) -> Option<Expr<'a>> {
    let wide = Vec::from_iter(operands.iter().map(|&it| widened(it)));
    let (first, wanted) = (wide[0], wide[0].wanted());
    let apply = |op, lane: &Type, others: &[Expr<'a>]| {
        first.emit(InstKind::Op(op), wanted.with_lane(lane.clone()), others).with_flags(flags)
    };
    let rounded = |single| rounded(single, &wide, flags);
    Some(match op.shape() {
        Shape::FloatTernary => return None,
        _ if matches!(op, Op::FNeg | Op::FAbs | Op::CopySign) => {
            as_bfloat(upper_half(bits(apply(op, &SINGLE, &wide[1..]))))
        }
        Shape::FloatUnary | Shape::FloatBinary => rounded(apply(op, &SINGLE, &wide[1..])),
        // The shift keeps a NaN as it is, which a conversion need not.
        Shape::FloatExtend if *wanted.lane() == SINGLE => times_one(first).with_flags(flags),
        Shape::FloatTruncate if *first.ty().lane() == SINGLE => {
            rounded(times_one(first).with_flags(flags))
        }
        Shape::FloatTruncate => rounded(rounded_to_odd(first, apply(op, &SINGLE, &[]))),
        Shape::IntToFloat => match first.width() {
            ..=24 => rounded(apply(op, &SINGLE, &[])),
            width @ ..=113 => {
                let kind = if width <= 53 { FloatKind::Double } else { FloatKind::Fp128 };
                let exact = apply(op, &Type::Float(kind), &[]);
                rounded(rounded_to_odd(exact, exact.convert(Op::FPTrunc, &SINGLE)))
            }
            _ => return None,
        },
        _ => apply(op, wanted.lane(), &wide[1..]),
    })
}

fn bits(float: Expr<'_>) -> Expr<'_> {
    float.convert(Op::Bitcast, &Type::Int(float.width()))
}

fn as_bfloat(bits: Expr<'_>) -> Expr<'_> {
    bits.convert(Op::Bitcast, &Type::Float(FloatKind::BFloat))
}

fn upper_half(bits: Expr<'_>) -> Expr<'_> {
    (bits >> 16).low_half()
}

/// A value of any other type stays as it is.
fn widened(value: Expr<'_>) -> Expr<'_> {
    if !value.ty().is_bfloat() {
        return value;
    }
    (bits(value).zext() << 16).convert(Op::Bitcast, &SINGLE)
}

fn times_one(single: Expr<'_>) -> Expr<'_> {
    single.binary(Op::FMul, 1f32.to_bits())
}

fn holds<'a>(a: Expr<'a>, predicate: &str, b: Expr<'a>) -> Expr<'a> {
    let predicate: Bits = float_predicate_named(predicate).expect("it is a predicate");
    let predicate = a.constant(crate::llvm::Constant::Int(predicate));
    a.emit(InstKind::Op(Op::FCmp), a.ty().with_lane(Type::BOOL), &[b, predicate])
}

/// Of the two floats around an inexact number, the one whose last bit is set. Rounding that again
/// is the same as rounding once.
fn rounded_to_odd<'a>(exact: Expr<'a>, nearest: Expr<'a>) -> Expr<'a> {
    let size = exact.unary(Op::FAbs);
    let near = nearest.convert(Op::FPExt, exact.ty().lane()).unary(Op::FAbs);
    let bits = bits(nearest);
    let below = holds(near, "ogt", size).choose(bits - 1, bits);
    holds(near, "one", size).choose(below | 1, bits).convert(Op::Bitcast, &SINGLE)
}

/// Whether it is a signalling NaN with some of its payload in the bits that a `bfloat` has.
fn signals(float: Expr<'_>) -> Expr<'_> {
    let format = Format::of(float.width());
    let upper = (bits(float.unary(Op::FAbs)) - format.infinity()) >> (format.fraction - 7);
    (upper - 1).ult(QUIET - 1)
}

/// To the nearest, and a tie to even. A NaN keeps the upper bits of its payload.
fn rounded<'a>(single: Expr<'a>, operands: &[Expr<'a>], flags: Flags) -> Expr<'a> {
    let whole = bits(single);
    let mut nearest = upper_half(whole + (whole >> 16 & 1) + 0x7fff);
    // Rounding may give a zero or an infinity where the `float` is none.
    let flags = flags & (Flags::NSZ | Flags::NINF);
    if !flags.is_empty() {
        nearest = upper_half(bits(times_one(widened(as_bfloat(nearest))).with_flags(flags)));
    }
    let floats = operands.iter().filter(|it| matches!(it.ty().lane(), Type::Float(_)));
    let Some(may_signal) = floats.map(|&it| signals(it)).reduce(|a, b| a | b) else {
        return as_bfloat(nearest);
    };
    let upper = upper_half(whole);
    let kept = (upper | SIGN).equals(SIGN | INFINITY).choose(upper | QUIET, upper);
    // Without a signalling operand it is quiet already, but only this lets a run know so.
    let nan = may_signal.choose(kept, upper | QUIET);
    as_bfloat(holds(single, "uno", single).choose(nan, nearest))
}
