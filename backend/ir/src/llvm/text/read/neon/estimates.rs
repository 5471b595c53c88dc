//! The estimates of reciprocals and of reciprocal square roots, which the manual fixes to the bit,
//! and the steps that refine them.

use super::super::expr::{Expr, Operand};
use super::Row;
use super::floats::is_indefinite;
use crate::Op::*;
use crate::{Bits, Predicate};

pub const ROWS: &[Row] = intrinsics! {
    "neon.urecpe" [a] => a.slt(0).choose(reciprocal(a >> 23) << 23, -1);
    "neon.ursqrte" [a] => (a >> 30).compare(Predicate::Ne, 0).choose(root(a >> 23) << 23, -1);
    "neon.frecpe" [a] => float_reciprocal(a);
    "neon.frsqrte" [a] => float_root(a);
    "neon.frecpx" [a] => reciprocal_exponent(a);
    "neon.frecps" [a, b] => step(a, b, a.format().power_of_two(1));
    "neon.frsqrts" [a, b] => root_step(a, b);
};

/// `start - a * b`, fused, in which zero times infinity is zero.
fn step<'a>(a: Expr<'a>, b: Expr<'a>, start: Bits) -> Expr<'a> {
    let start = start.like(a);
    is_indefinite(a, b).choose(start, a.unary(FNeg).ternary(Fma, b, start))
}

/// `(3 - a * b) / 2`. Halving the greater factor is exact, unless the product is too small to count.
fn root_step<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let (format, is_less) = (a.format(), a.unary(FAbs).is("olt", b.unary(FAbs)));
    let start = &format.power_of_two(0) | &Bits::power_of_two(format.width, format.fraction - 1);
    step(is_less.choose(a, b), is_less.choose(b, a).scaled(-1), start)
}

/// Half of the greatest number from 512 to 1,023 that `fits`, rounded up.
fn search<'a>(like: Expr<'a>, fits: impl Fn(Expr<'a>) -> Expr<'a>) -> Expr<'a> {
    let found = (0..9).rev().fold(512.like(like), |found, bit| {
        let greater = found | 1_u32 << bit;
        fits(greater).choose(greater, found)
    });
    (found + 1) >> 1
}

/// Nine bits of the reciprocal of a number from 256 to 511.
fn reciprocal(a: Expr<'_>) -> Expr<'_> {
    let middle = a.resize(ZExt, 32) << 1 | 1;
    search(middle, |it| (middle * it).compare(Predicate::Ule, 1_u32 << 19)).resize(ZExt, a.width())
}

/// Nine bits of the reciprocal square root of a number from 128 to 511.
fn root(a: Expr<'_>) -> Expr<'_> {
    let wide = a.resize(ZExt, 32);
    let middle = wide.ult(256).choose(wide << 1 | 1, (wide | 1) << 1);
    search(middle, |it| (middle * it * it).ult(1_u32 << 28)).resize(ZExt, a.width())
}

/// The biased exponent, which is below one for a subnormal, and the first nine significant bits.
fn normalized<'a>(a: Expr<'a>) -> [Expr<'a>; 2] {
    let (format, magnitude) = (a.format(), a.unary(FAbs).bits());
    let shift = magnitude.unary(Ctlz).binary(USubSat, format.exponent());
    let normal = magnitude << shift;
    [(normal >> format.fraction) - shift, normal >> (format.fraction - 8) & 0xff | 0x100]
}

/// The float with this magnitude and the sign of `a`. A NaN gives a NaN.
fn signed_as<'a>(a: Expr<'a>, magnitude: Expr<'a>) -> Expr<'a> {
    let number = magnitude.convert(Bitcast, a.ty().lane()).binary(CopySign, a);
    a.is("ord", a).choose(number, any_nan(a))
}

/// A constant would claim its own payload.
fn any_nan(like: Expr<'_>) -> Expr<'_> {
    0.like(like).binary(FDiv, 0)
}

fn float_reciprocal(a: Expr<'_>) -> Expr<'_> {
    let (format, magnitude, [exponent, top]) = (a.format(), a.unary(FAbs).bits(), normalized(a));
    let significand = reciprocal(top) << (format.fraction - 8);
    // The leading bit of the significand adds one to it.
    let exponent = (2 * format.bias() - 2).like(top) - exponent;
    let normal = (exponent << format.fraction) + significand;
    let estimate = exponent.slt(0).choose(significand >> -exponent, normal);
    let overflows = magnitude.ult(Bits::power_of_two(format.width, format.fraction - 2));
    let estimate = overflows.choose(format.infinity().like(top), estimate);
    signed_as(a, magnitude.ult(format.infinity()).choose(estimate, 0))
}

fn float_root(a: Expr<'_>) -> Expr<'_> {
    let (format, magnitude, [exponent, top]) = (a.format(), a.unary(FAbs).bits(), normalized(a));
    let fraction = (root(top >> (exponent & 1)) & 0xff) << (format.fraction - 8);
    let exponent = ((3 * format.bias() - 1).like(top) - exponent) >> 1;
    let estimate = exponent << format.fraction | fraction;
    let estimate = magnitude.equals(0).choose(format.infinity().like(top), estimate);
    let estimate = signed_as(a, magnitude.ult(format.infinity()).choose(estimate, 0));
    a.is("olt", 0).choose(any_nan(a), estimate)
}

fn reciprocal_exponent(a: Expr<'_>) -> Expr<'_> {
    let format = a.format();
    let least = Bits::power_of_two(format.width, format.fraction);
    signed_as(a, (a.bits() & format.infinity()).binary(UMax, least) ^ format.infinity())
}
