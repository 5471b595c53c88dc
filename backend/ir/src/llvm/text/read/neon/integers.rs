//! The intrinsics on integer lanes: arithmetic that saturates, halves, widens or narrows, and shifts.

use super::super::expr::{Expr, Operand};
use super::Row;
use crate::Op::{self, *};
use crate::{Bits, Predicate};

pub const ROWS: &[Row] = intrinsics! {
    "neon.sqadd" [a, b] => a.binary(SAddSat, b);
    "neon.uqadd" [a, b] => a.binary(UAddSat, b);
    "neon.sqsub" [a, b] => a.binary(SSubSat, b);
    "neon.uqsub" [a, b] => a.binary(USubSat, b);
    "neon.suqadd" [a, b] => saturate_signed(a.sext() + b.zext());
    "neon.usqadd" [a, b] => saturate_to_unsigned(a.zext() + b.sext());
    "neon.shadd" [a, b] => halved(a.sext() + b.sext());
    "neon.uhadd" [a, b] => halved(a.zext() + b.zext());
    "neon.srhadd" [a, b] => halved(a.sext() + b.sext() + 1);
    "neon.urhadd" [a, b] => halved(a.zext() + b.zext() + 1);
    "neon.shsub" [a, b] => halved(a.sext() - b.sext());
    "neon.uhsub" [a, b] => halved(a.zext() - b.zext());
    "neon.smax" [a, b] => a.binary(SMax, b);
    "neon.umax" [a, b] => a.binary(UMax, b);
    "neon.smin" [a, b] => a.binary(SMin, b);
    "neon.umin" [a, b] => a.binary(UMin, b);
    "neon.sabd" [a, b] => a.slt(b).choose(b - a, a - b);
    "neon.uabd" [a, b] => a.ult(b).choose(b - a, a - b);
    "neon.abs" [a] => a.unary(Abs);
    "neon.sqabs" [a] => a.slt(0).choose(0.like(a).binary(SSubSat, a), a);
    "neon.sqneg" [a] => 0.like(a).binary(SSubSat, a);
    "neon.cls" [a] => leading_signs(a);
    "cls" [a] => leading_signs(a);
    "cls64" [a] => leading_signs(a).low_half();
    "neon.rbit" [a] => a.unary(BitReverse);

    "neon.smull" [a, b] => a.sext() * b.sext();
    "neon.umull" [a, b] => a.zext() * b.zext();
    "neon.sqdmull" [a, b] => doubled_product(a, b);
    "neon.sqdmulls.scalar" [a, b] => doubled_product(a, b);
    "neon.sqdmulh" [a, b] => saturate_signed(doubled_high(a.sext() * b.sext(), 0));
    "neon.sqdmulh.lane" [a, b, i] => saturate_signed(doubled_high(by_element(a, b, i)?, 0));
    "neon.sqdmulh.laneq" [a, b, i] => saturate_signed(doubled_high(by_element(a, b, i)?, 0));
    "neon.sqrdmulh" [a, b] => saturate_signed(doubled_high(a.sext() * b.sext(), 1));
    "neon.sqrdmulh.lane" [a, b, i] => saturate_signed(doubled_high(by_element(a, b, i)?, 1));
    "neon.sqrdmulh.laneq" [a, b, i] => saturate_signed(doubled_high(by_element(a, b, i)?, 1));
    "neon.sqrdmlah" [sum, a, b] => saturate_signed(sum.sext() + doubled_high(a.sext() * b.sext(), 1));
    "neon.sqrdmlsh" [sum, a, b] => saturate_signed(sum.sext() + doubled_high(-(a.sext() * b.sext()), 1));
    "neon.sdot" [sum, a, b] => dot_product(sum, a.resize(SExt, 32) * b.resize(SExt, 32));
    "neon.udot" [sum, a, b] => dot_product(sum, a.resize(ZExt, 32) * b.resize(ZExt, 32));

    "neon.addhn" [a, b] => high_half(a + b);
    "neon.subhn" [a, b] => high_half(a - b);
    "neon.raddhn" [a, b] => rounded_high_half(a + b);
    "neon.rsubhn" [a, b] => rounded_high_half(a - b);
    "neon.sqxtn" [a] => saturate_signed(a);
    "neon.uqxtn" [a] => saturate_unsigned(a);
    "neon.sqxtun" [a] => saturate_to_unsigned(a);
    "neon.scalar.sqxtn" [a] => saturate_signed(a);
    "neon.scalar.uqxtn" [a] => saturate_unsigned(a);
    "neon.scalar.sqxtun" [a] => saturate_to_unsigned(a);

    "neon.addp" [a, b] => pairs(Add, a, b);
    "neon.smaxp" [a, b] => pairs(SMax, a, b);
    "neon.umaxp" [a, b] => pairs(UMax, a, b);
    "neon.sminp" [a, b] => pairs(SMin, a, b);
    "neon.uminp" [a, b] => pairs(UMin, a, b);
    "neon.saddlp" [a] => a.pairwise(|x, y| x.sext() + y.sext());
    "neon.uaddlp" [a] => a.pairwise(|x, y| x.zext() + y.zext());
    "neon.saddv" [a] => a.reduce(Add).padded();
    "neon.uaddv" [a] => a.reduce(Add).padded();
    "neon.smaxv" [a] => a.reduce(SMax).padded();
    "neon.umaxv" [a] => a.reduce(UMax).padded();
    "neon.sminv" [a] => a.reduce(SMin).padded();
    "neon.uminv" [a] => a.reduce(UMin).padded();
    "neon.saddlv" [a] => a.sext().reduce(Add).padded();
    "neon.uaddlv" [a] => a.zext().reduce(Add).convert(ZExt, a.wanted().lane());

    "neon.sshl" [a, b] => shift(a, b, left, signed_right);
    "neon.ushl" [a, b] => shift(a, b, left, right);
    "neon.srshl" [a, b] => shift(a, b, left, signed_rounding);
    "neon.urshl" [a, b] => shift(a, b, left, rounding);
    "neon.sqshl" [a, b] => shift(a, b, signed_saturating, signed_right);
    "neon.uqshl" [a, b] => shift(a, b, saturating, right);
    "neon.sqrshl" [a, b] => shift(a, b, signed_saturating, signed_rounding);
    "neon.uqrshl" [a, b] => shift(a, b, saturating, rounding);
    "neon.sqshlu" [a, b] => a.compare(Predicate::Sge, 0).choose(saturating(a, b), 0);
    "neon.rshrn" [a, n] => rounding(a, narrowing(a, n)?).low_half();
    "neon.sqshrn" [a, n] => saturate_signed(a.ashr(narrowing(a, n)?));
    "neon.uqshrn" [a, n] => saturate_unsigned(a >> narrowing(a, n)?);
    "neon.sqshrun" [a, n] => saturate_to_unsigned(a.ashr(narrowing(a, n)?));
    "neon.sqrshrn" [a, n] => saturate_signed(signed_rounding(a, narrowing(a, n)?));
    "neon.uqrshrn" [a, n] => saturate_unsigned(rounding(a, narrowing(a, n)?));
    "neon.sqrshrun" [a, n] => saturate_to_unsigned(signed_rounding(a, narrowing(a, n)?));
    "neon.vsli" [old, a, n] => insert(old, a, left, n.immediate(0..a.width())?);
    "neon.vsri" [old, a, n] => insert(old, a, right, n.immediate(1..=a.width())?);
};

/// A value and an amount give a value.
type Shift<'a> = fn(Expr<'a>, Expr<'a>) -> Expr<'a>;

fn halved(wide: Expr<'_>) -> Expr<'_> {
    (wide >> 1).low_half()
}

fn high_half(wide: Expr<'_>) -> Expr<'_> {
    (wide >> (wide.width() / 2)).low_half()
}

fn rounded_high_half(wide: Expr<'_>) -> Expr<'_> {
    high_half(wide + (1_u32 << (wide.width() / 2 - 1)))
}

/// The nearest signed number of half the width.
fn saturate_signed(wide: Expr<'_>) -> Expr<'_> {
    let width = wide.width() / 2;
    wide.binary(SMin, Bits::signed_max(width)).binary(SMax, Bits::signed_min(width)).low_half()
}

/// The nearest unsigned number of half the width.
fn saturate_unsigned(wide: Expr<'_>) -> Expr<'_> {
    wide.binary(UMin, Bits::low_mask(wide.width(), wide.width() / 2)).low_half()
}

/// The unsigned number of half the width that is nearest to a signed one.
fn saturate_to_unsigned(wide: Expr<'_>) -> Expr<'_> {
    saturate_unsigned(wide.binary(SMax, 0))
}

/// The sign itself is not counted.
fn leading_signs(a: Expr<'_>) -> Expr<'_> {
    (a ^ a.ashr(a.width() - 1)).unary(Ctlz) - 1
}

fn doubled_product<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let product = a.sext() * b.sext();
    product.binary(SAddSat, product)
}

/// The high half of twice the product, still in the product's width. It is rounded if `round` is one.
fn doubled_high(product: Expr<'_>, round: u64) -> Expr<'_> {
    let point = product.width() / 2 - 1;
    (product + Bits::new(64, round << (point - 1))).ashr(point)
}

/// The long product of each lane of `a` and one lane of `b`.
fn by_element<'a>(a: Expr<'a>, b: Expr<'a>, index: Expr<'a>) -> Option<Expr<'a>> {
    let index = index.immediate(0..b.count())?;
    Some(a.sext() * b.pick((0..a.count()).map(|_| index)).sext())
}

fn dot_product<'a>(sum: Expr<'a>, products: Expr<'a>) -> Expr<'a> {
    (0..4).fold(sum, |sum, first| sum + products.stride(first, 4))
}

fn pairs<'a>(op: Op, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    a.concat(b).pairwise(|x, y| x.binary(op, y))
}

/// The amount is a lane's lowest byte, and a negative one shifts right.
fn shift<'a>(a: Expr<'a>, amount: Expr<'a>, left: Shift<'a>, right: Shift<'a>) -> Expr<'a> {
    amount.bit(7).choose(right(a, -amount & 0xff), left(a, amount & 0xff))
}

fn narrowing<'a>(wide: Expr<'a>, amount: Expr<'a>) -> Option<Expr<'a>> {
    Some(amount.immediate(1..=wide.width() / 2)?.like(wide))
}

fn insert<'a>(old: Expr<'a>, a: Expr<'a>, shift: Shift<'a>, amount: u32) -> Expr<'a> {
    old & !shift((-1).like(a), amount.like(a)) | shift(a, amount.like(a))
}

// Unlike IR's shifts, these take any amount.

fn left<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    by.ult(a.width()).choose(a << by, 0)
}

fn right<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    by.ult(a.width()).choose(a >> by, 0)
}

fn signed_right<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    a.ashr(by.binary(UMin, a.width() - 1))
}

/// Adds the last bit that is shifted out, which cannot overflow as adding half beforehand can.
fn rounding<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    right(a, by) + (right(a, by - 1) & 1)
}

fn signed_rounding<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    signed_right(a, by) + (signed_right(a, by - 1) & 1)
}

fn saturating<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    let shifted = left(a, by);
    right(shifted, by).equals(a).choose(shifted, -1)
}

fn signed_saturating<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    let (shifted, least) = (left(a, by), Bits::signed_min(a.width()));
    let limit = a.slt(0).choose(least.clone().like(a), !&least);
    signed_right(shifted, by).equals(a).choose(shifted, limit)
}
