//! The meaning of the operations on floats.
//!
//! Negation, absolute value and `copysign` touch only the sign. Every other operation that gives a
//! NaN gives an arbitrary one, since targets differ even on which NaNs are quiet. Each arbitrary
//! choice here has the plainest outcome when it is zero.

use super::{Arithmetic, Operation};
use crate::domain::format::{
    Format, Rounding, convert, from_integer, is_infinite, magnitude, to_integer, to_whole,
};
use crate::{Bits, Domain, Flags, Op, Shape};
use smallvec::SmallVec;

impl<D: Domain + ?Sized> Operation<'_, D> {
    /// `operands` end with the immediate, if there is one.
    pub(super) fn float(&mut self, op: Op, operands: &[&D::Value], width: u32) -> D::Value {
        let (shape, count) = (op.shape(), operands.len() - op.shape().has_immediate() as usize);
        let take = |(index, &x): (usize, &&D::Value)| {
            if shape.takes_floats() && index < count { self.fast_math(x) } else { x.clone() }
        };
        let operands: SmallVec<[D::Value; 3]> = operands.iter().enumerate().map(take).collect();
        let result = self.exact(op, &operands, width);
        if shape.gives_float() { self.fast_math(&result) } else { result }
    }

    /// What the flags make of an operand or a result.
    fn fast_math(&mut self, x: &D::Value) -> D::Value {
        let d = self.d;
        self.promise(Flags::NNAN, || d.is_nan(x));
        self.promise(Flags::NINF, || is_infinite(d, x));
        if self.flags.contains(Flags::NSZ) { either_zero(d, x) } else { x.clone() }
    }

    fn exact(&mut self, op: Op, x: &[D::Value], width: u32) -> D::Value {
        let d = self.d;
        let negate = |x: &D::Value| d.with_sign(x, &d.not(&d.sign(x)));
        let result = match op {
            Op::FNeg => return negate(&x[0]),
            Op::FAbs => return d.with_sign(&x[0], &d.boolean(false)),
            Op::CopySign => return d.with_sign(&x[0], &d.sign(&x[1])),
            Op::FCmp => return d.resize(&compare(d, &x[0], &x[1], &x[2]), width),
            Op::IsFpClass => return d.resize(&is_in_classes(d, &x[0], &x[1]), width),
            Op::TableLookup => return look_up(d, &x[0], &x[1], &x[2]),
            Op::SIToFP | Op::UIToFP => return from_integer(d, op == Op::SIToFP, &x[0], width),
            _ if op.shape() == Shape::FloatToInt => return self.truncate(op, &x[0], width),
            Op::FAdd => d.float(Arithmetic::Add, x),
            Op::FSub => d.float(Arithmetic::Add, &[x[0].clone(), negate(&x[1])]),
            Op::FMul => d.float(Arithmetic::Mul, x),
            Op::FDiv => d.float(Arithmetic::Div, x),
            Op::FRem => d.float(Arithmetic::Rem, x),
            Op::Sqrt => d.float(Arithmetic::Sqrt, x),
            Op::Fma => d.float(Arithmetic::Fma, x),
            Op::FMulAdd => {
                let product = d.float(Arithmetic::Mul, &x[..2]);
                let unfused = d.float(Arithmetic::Add, &[product, x[2].clone()]);
                d.ite(&d.arbitrary(1), &d.float(Arithmetic::Fma, x), &unfused)
            }
            Op::Floor => to_whole(d, Rounding::Down, &x[0]),
            Op::Ceil => to_whole(d, Rounding::Up, &x[0]),
            Op::FTrunc => to_whole(d, Rounding::TowardZero, &x[0]),
            Op::Round => to_whole(d, Rounding::NearestAway, &x[0]),
            Op::RoundEven | Op::Rint | Op::NearbyInt => to_whole(d, Rounding::NearestEven, &x[0]),
            Op::FPExt | Op::FPTrunc => convert(d, &x[0], width),
            _ => extremum(d, op, &x[0], &x[1]),
        };
        d.nan_of(op, x, &result)
    }

    fn truncate(&mut self, op: Op, x: &D::Value, width: u32) -> D::Value {
        let (d, is_signed) = (self.d, matches!(op, Op::FPToSI | Op::FPToSISat));
        let (whole, is_outside) = to_integer(d, is_signed, x, width);
        if matches!(op, Op::FPToSI | Op::FPToUI) {
            self.poison_if(is_outside);
            return whole;
        }
        let least = if is_signed { Bits::signed_min(width) } else { Bits::zero(width) };
        let limit = d.ite(&d.sign(x), &d.constant(least.clone()), &d.constant(!&least));
        d.ite(&d.is_nan(x), &d.number(width, 0), &d.ite(&is_outside, &limit, &whole))
    }
}

/// `x`, but a zero may change its sign.
fn either_zero<D: Domain + ?Sized>(d: &D, x: &D::Value) -> D::Value {
    let flips = d.and(&d.is_zero(&magnitude(d, x)), &d.arbitrary(1));
    d.with_sign(x, &d.xor(&d.sign(x), &flips))
}

/// The bits of `predicate` stand for equal, greater, less and unordered.
fn compare<D: Domain + ?Sized>(
    d: &D,
    a: &D::Value,
    b: &D::Value,
    predicate: &D::Value,
) -> D::Value {
    let rank = |x: &D::Value| d.ite(&d.sign(x), &d.neg(&magnitude(d, x)), x);
    let (left, right, bit) = (rank(a), rank(b), |index| d.extract(predicate, index, 1));
    let unequal = d.ite(&d.slt(&left, &right), &bit(2), &bit(1));
    let ordered = d.ite(&d.eq(&left, &right), &bit(0), &unequal);
    d.ite(&d.or(&d.is_nan(a), &d.is_nan(b)), &bit(3), &ordered)
}

fn is_signalling<D: Domain + ?Sized>(d: &D, x: &D::Value) -> D::Value {
    d.and(&d.is_nan(x), &d.not(&d.extract(x, Format::of(d.width(x)).fraction - 1, 1)))
}

/// The bits of `classes` stand for signalling and quiet NaNs, and then for the rest in rising order.
fn is_in_classes<D: Domain + ?Sized>(d: &D, x: &D::Value, classes: &D::Value) -> D::Value {
    let (format, size) = (Format::of(d.width(x)), magnitude(d, x));
    let bit = |index| d.extract(classes, index, 1);
    let class = |rank: u32| d.ite(&d.sign(x), &bit(5 - rank), &bit(6 + rank));
    let is_tiny = d.ult(&size, &d.constant(Bits::power_of_two(format.width, format.fraction)));
    let tiny = d.ite(&d.is_zero(&size), &class(0), &class(1));
    let number = d.ite(&is_infinite(d, x), &class(3), &d.ite(&is_tiny, &tiny, &class(2)));
    d.ite(&d.is_nan(x), &d.ite(&is_signalling(d, x), &bit(0), &bit(1)), &number)
}

/// LLVM's versions differ on what `minnum` makes of two zeros and of a signalling NaN, so it may
/// do what any of them says.
fn extremum<D: Domain + ?Sized>(d: &D, op: Op, a: &D::Value, b: &D::Value) -> D::Value {
    let top = d.constant(Bits::signed_max(d.width(a)));
    let rank = |x: &D::Value| d.ite(&d.sign(x), &d.xor(x, &top), x);
    let is_least = matches!(op, Op::MinNum | Op::Minimum | Op::MinimumNum);
    let (first, second) = if is_least { (a, b) } else { (b, a) };
    let best = d.ite(&d.slt(&rank(first), &rank(second)), a, b);
    let nan = d.constant(Format::of(d.width(a)).nan());
    if matches!(op, Op::Minimum | Op::Maximum) {
        return d.ite(&d.or(&d.is_nan(a), &d.is_nan(b)), &nan, &best);
    }
    let number = d.ite(&d.is_nan(a), b, &d.ite(&d.is_nan(b), a, &best));
    if matches!(op, Op::MinimumNum | Op::MaximumNum) {
        return number;
    }
    let are_both_zeros = d.eq(&d.xor(a, b), &d.not(&top));
    let are_both_zeros = d.and(&are_both_zeros, &d.is_zero(&magnitude(d, a)));
    let other_zero = d.with_sign(&number, &d.not(&d.sign(&number)));
    let signals = d.or(&is_signalling(d, a), &is_signalling(d, b));
    let lax = d.ite(&signals, &nan, &d.ite(&are_both_zeros, &other_zero, &number));
    d.ite(&d.arbitrary(1), &lax, &number)
}

/// Each byte of `indices` picks a byte of `table`; past its end, the byte of `fallback` stays.
fn look_up<D: Domain + ?Sized>(
    d: &D,
    fallback: &D::Value,
    table: &D::Value,
    indices: &D::Value,
) -> D::Value {
    let count = d.width(table) / 8;
    let byte = |value: &D::Value, index: u32| d.extract(value, 8 * index, 8);
    let pick = |lane: u32| {
        let index = byte(indices, lane);
        (0..count).fold(byte(fallback, lane), |other, entry| {
            d.ite(&d.eq(&index, &d.number(8, entry.into())), &byte(table, entry), &other)
        })
    };
    (1..count).fold(pick(0), |low, lane| d.concat(&pick(lane), &low))
}
