//! The intrinsics on floats whose results are exact: extrema, conversions, and complex and long
//! arithmetic.

use super::super::expr::{Expr, Operand};
use super::Row;
use crate::Op::{self, *};
use crate::llvm::{Constant, FloatKind, InstKind, Type};
use crate::op::float_predicate_named;
use crate::semantics::Format;
use crate::{Bits, Predicate};

const HALF: Type = Type::Float(FloatKind::Half);
const SINGLE: Type = Type::Float(FloatKind::Float);
const DOUBLE: Type = Type::Float(FloatKind::Double);

pub const ROWS: &[Row] = intrinsics! {
    "neon.fabd" [a, b] => a.binary(FSub, b).unary(FAbs);
    "sisd.fabd" [a, b] => a.binary(FSub, b).unary(FAbs);
    "neon.facge" [a, b] => mask(a.unary(FAbs).is("oge", b.unary(FAbs)), a);
    "neon.facgt" [a, b] => mask(a.unary(FAbs).is("ogt", b.unary(FAbs)), a);
    "neon.fmulx" [a, b] => extended_product(a, b);

    "neon.fmax" [a, b] => maximum(a, b);
    "neon.fmin" [a, b] => minimum(a, b);
    "neon.fmaxnm" [a, b] => greater_number(a, b);
    "neon.fminnm" [a, b] => lesser_number(a, b);
    "neon.faddp" [a, b] => a.concat(b).pairwise(sum);
    "neon.fmaxp" [a, b] => a.concat(b).pairwise(maximum);
    "neon.fminp" [a, b] => a.concat(b).pairwise(minimum);
    "neon.fmaxnmp" [a, b] => a.concat(b).pairwise(greater_number);
    "neon.fminnmp" [a, b] => a.concat(b).pairwise(lesser_number);
    "neon.faddv" [a] => tree(a, sum);
    "neon.fmaxv" [a] => tree(a, maximum);
    "neon.fminv" [a] => tree(a, minimum);
    "neon.fmaxnmv" [a] => tree(a, greater_number);
    "neon.fminnmv" [a] => tree(a, lesser_number);

    "neon.fcvtas" [a] => to_integer(FPToSISat, a.unary(Round));
    "neon.fcvtau" [a] => to_integer(FPToUISat, a.unary(Round));
    "neon.fcvtms" [a] => to_integer(FPToSISat, a.unary(Floor));
    "neon.fcvtmu" [a] => to_integer(FPToUISat, a.unary(Floor));
    "neon.fcvtns" [a] => to_integer(FPToSISat, a.unary(RoundEven));
    "neon.fcvtnu" [a] => to_integer(FPToUISat, a.unary(RoundEven));
    "neon.fcvtps" [a] => to_integer(FPToSISat, a.unary(Ceil));
    "neon.fcvtpu" [a] => to_integer(FPToUISat, a.unary(Ceil));
    "neon.fcvtzs" [a] => to_integer(FPToSISat, a);
    "neon.fcvtzu" [a] => to_integer(FPToUISat, a);
    "neon.vcvtfp2fxs" [a, point] => to_fixed(FPToSISat, a, point)?;
    "neon.vcvtfp2fxu" [a, point] => to_fixed(FPToUISat, a, point)?;
    "neon.vcvtfxs2fp" [a, point] => from_fixed(SIToFP, a, point)?;
    "neon.vcvtfxu2fp" [a, point] => from_fixed(UIToFP, a, point)?;
    "neon.vcvtfp2hf" [a] => a.convert(FPTrunc, &HALF).bits();
    "neon.vcvthf2fp" [a] => a.convert(Bitcast, &HALF).convert(FPExt, &SINGLE);
    "neon.fcvtxn" [a] => round_to_odd(a);
    "sisd.fcvtxn" [a] => round_to_odd(a);
    "neon.frint32x" [a] => within(a.unary(Rint), 32)?;
    "neon.frint32z" [a] => within(a.unary(FTrunc), 32)?;
    "neon.frint64x" [a] => within(a.unary(Rint), 64)?;
    "neon.frint64z" [a] => within(a.unary(FTrunc), 64)?;
    "frint32x" [a] => within(a.unary(Rint), 32)?;
    "frint32z" [a] => within(a.unary(FTrunc), 32)?;
    "frint64x" [a] => within(a.unary(Rint), 64)?;
    "frint64z" [a] => within(a.unary(FTrunc), 64)?;

    "neon.fmlal" [total, a, b] => long(a, 0).ternary(Fma, long(b, 0), total);
    "neon.fmlal2" [total, a, b] => long(a, 1).ternary(Fma, long(b, 1), total);
    "neon.fmlsl" [total, a, b] => long(a.unary(FNeg), 0).ternary(Fma, long(b, 0), total);
    "neon.fmlsl2" [total, a, b] => long(a.unary(FNeg), 1).ternary(Fma, long(b, 1), total);
    "neon.vcadd.rot90" [a, b] => sum(a, rotated(b, 1));
    "neon.vcadd.rot270" [a, b] => sum(a, rotated(b, 3));
    "neon.vcmla.rot0" [total, a, b] => complex_product(total, a, b, 0);
    "neon.vcmla.rot90" [total, a, b] => complex_product(total, a, b, 1);
    "neon.vcmla.rot180" [total, a, b] => complex_product(total, a, b, 2);
    "neon.vcmla.rot270" [total, a, b] => complex_product(total, a, b, 3);
};

impl<'a> Expr<'a> {
    /// Lanes that are no floats get some format, and the check of types refuses them.
    pub fn format(self) -> Format {
        Format::of(self.width().max(16))
    }

    pub fn bits(self) -> Expr<'a> {
        self.convert(Bitcast, &Type::Int(self.width()))
    }

    /// An `fcmp`.
    pub fn is(self, predicate: &str, other: impl Operand<'a>) -> Expr<'a> {
        let predicate = float_predicate_named(predicate).expect("it is a predicate");
        let operands = [other.like(self), self.constant(Constant::Int(predicate))];
        self.emit(InstKind::Op(FCmp), self.ty().with_lane(Type::BOOL), &operands)
    }

    pub fn scaled(self, power: i32) -> Expr<'a> {
        self.binary(FMul, self.format().power_of_two(power))
    }
}

/// Whether one is zero and the other infinite.
pub fn is_indefinite<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let is_so =
        |x: Expr<'a>, y: Expr<'a>| x.is("oeq", 0) & y.unary(FAbs).is("oeq", y.format().infinity());
    is_so(a, b) | is_so(b, a)
}

fn extended_product<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let sign = (a.bits() ^ b.bits()) & Bits::signed_min(a.width());
    let two = (sign | a.format().power_of_two(1)).convert(Bitcast, a.ty().lane());
    is_indefinite(a, b).choose(two, a.binary(FMul, b))
}

fn mask<'a>(truth: Expr<'a>, like: Expr<'a>) -> Expr<'a> {
    truth.resize(SExt, like.width()).padded()
}

fn sum<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    a.binary(FAdd, b)
}

fn maximum<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    a.binary(Maximum, b)
}

fn minimum<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    a.binary(Minimum, b)
}

fn greater_number<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    maximum(unless_quiet(a, b), unless_quiet(b, a))
}

fn lesser_number<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    minimum(unless_quiet(a, b), unless_quiet(b, a))
}

/// `a`, or `other` if that is a quiet NaN.
fn unless_quiet<'a>(a: Expr<'a>, other: Expr<'a>) -> Expr<'a> {
    let quiet = a.format().nan();
    (a.bits() & quiet.clone()).compare(Predicate::Ne, quiet).choose(a, other)
}

/// Reduces the lanes two by two.
fn tree<'a>(mut a: Expr<'a>, combine: fn(Expr<'a>, Expr<'a>) -> Expr<'a>) -> Expr<'a> {
    while a.count() > 1 {
        a = a.pairwise(combine);
    }
    a.lane(0)
}

fn to_integer(op: Op, a: Expr<'_>) -> Expr<'_> {
    a.convert(op, a.wanted().lane())
}

/// The product is exact unless it overflows, and then the integer saturates either way. Half
/// precision would overflow too early.
fn to_fixed<'a>(op: Op, a: Expr<'a>, point: Expr<'a>) -> Option<Expr<'a>> {
    let wide = if a.width() > 16 { a } else { a.convert(FPExt, &SINGLE) };
    Some(to_integer(op, wide.scaled(point.immediate(1..=64)? as i32)))
}

/// Only one step rounds. An integer that a double cannot hold overflows half precision anyway.
fn from_fixed<'a>(op: Op, a: Expr<'a>, point: Expr<'a>) -> Option<Expr<'a>> {
    let scaled = |lane: &Type, most: u32| {
        Some(a.convert(op, lane).scaled(-(point.immediate(1..=most)? as i32)))
    };
    match a.wanted().lane() {
        lane if *lane == HALF => Some(scaled(&DOUBLE, 32)?.convert(FPTrunc, lane)),
        lane if [SINGLE, DOUBLE].contains(lane) => scaled(lane, 64),
        _ => None,
    }
}

/// The single next to a double on the side of zero, with its last bit set if the two differ.
fn round_to_odd(double: Expr<'_>) -> Expr<'_> {
    let nearest = double.convert(FPTrunc, &SINGLE);
    let [found, exact] = [nearest.convert(FPExt, &DOUBLE), double].map(|it| it.unary(FAbs));
    let below = found.is("ogt", exact).choose(nearest.bits() - 1, nearest.bits());
    found.is("one", exact).choose((below | 1).convert(Bitcast, &SINGLE), nearest)
}

/// A whole number, or the least signed integer of this width if it is none of those.
fn within(whole: Expr<'_>, width: i32) -> Option<Expr<'_>> {
    let limit = (whole.width() > 16).then(|| whole.format().power_of_two(width - 1))?.like(whole);
    Some(whole.unary(FAbs).is("olt", limit).choose(whole, limit.unary(FNeg)))
}

/// The low or the high half of the lanes, in single precision.
fn long(a: Expr<'_>, half: u32) -> Expr<'_> {
    let count = a.count() / 2;
    a.pick(half * count..(half + 1) * count).convert(FPExt, &SINGLE)
}

/// Each two lanes, as a complex number, times `i` to this power.
fn rotated(a: Expr<'_>, quarters: u32) -> Expr<'_> {
    let is_negated = |lane: u32| (quarters + 1 - lane % 2) % 4 >= 2;
    let source = |lane| (lane ^ (quarters % 2)) + if is_negated(lane) { a.count() } else { 0 };
    a.shuffle(a.unary(FNeg), (0..a.count()).map(source))
}

fn complex_product<'a>(total: Expr<'a>, a: Expr<'a>, b: Expr<'a>, quarters: u32) -> Expr<'a> {
    let parts = a.pick((0..a.count()).map(|lane| (lane & !1) + quarters % 2));
    parts.ternary(Fma, rotated(b, quarters), total)
}
