//! Advanced SIMD on floats of single and double precision, and the conversions of half precision.

use super::fields::*;
use super::lanes::*;
use crate::aarch64::conversions::{from_fixed, to_fixed};
use crate::aarch64::float::{negated, number_of};
use crate::meaning::{binary, float, unary};
use crate::row::{Row, fixed, join, row_count, rows};
use lockstep_ir::Op::*;
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[
    SAME,
    FUSED,
    BY_ELEMENT,
    FUSED_BY_ELEMENT,
    UNARY,
    WITH_ZERO,
    FIXED_POINT,
    PRECISIONS,
    PAIRWISE,
    PAIR,
    ACROSS,
];

// The predicates of `fcmp`.
const EQUAL: u64 = 1;
const GREATER: u64 = 2;
const LESS: u64 = 4;

const SAME: &[Row] = family! { cpu;
    ".same" (d: FD; n: FN, m: FM) floats " {d}, {n}, {m}" => each [n, m] |[a, b]|;
    "fadd" 0x0e20_d400 SD_VECTORS => binary(cpu, FAdd, a, b);
    "fsub" 0x0ea0_d400 SD_VECTORS => binary(cpu, FSub, a, b);
    "fmul" 0x2e20_dc00 SD_VECTORS => binary(cpu, FMul, a, b);
    "fdiv" 0x2e20_fc00 SD_VECTORS => binary(cpu, FDiv, a, b);
    "fabd" 0x2ea0_d400 SD_SD => unary(cpu, FAbs, binary(cpu, FSub, a, b));
    "fmax" 0x0e20_f400 SD_VECTORS => binary(cpu, Maximum, a, b);
    "fmin" 0x0ea0_f400 SD_VECTORS => binary(cpu, Minimum, a, b);
    "fmaxnm" 0x0e20_c400 SD_VECTORS => number_of(cpu, MaximumNum, a, b);
    "fminnm" 0x0ea0_c400 SD_VECTORS => number_of(cpu, MinimumNum, a, b);
    "fcmeq" 0x0e20_e400 SD_SD => mask(compare(cpu, EQUAL, a, b), a);
    "fcmge" 0x2e20_e400 SD_SD => mask(compare(cpu, GREATER | EQUAL, a, b), a);
    "fcmgt" 0x2ea0_e400 SD_SD => mask(compare(cpu, GREATER, a, b), a);
    "facge" 0x2e20_ec00 SD_SD => mask(compare(cpu, GREATER | EQUAL, unary(cpu, FAbs, a), unary(cpu, FAbs, b)), a);
    "facgt" 0x2ea0_ec00 SD_SD => mask(compare(cpu, GREATER, unary(cpu, FAbs, a), unary(cpu, FAbs, b)), a);
};

const FUSED: &[Row] = family! { cpu;
    ".same" (d: FD; old: OLD, n: FN, m: FM) floats " {d}, {n}, {m}" => each [old, n, m] |[sum, a, b]|;
    "fmla" 0x0e20_cc00 SD_VECTORS => float(cpu, Fma, &[a, b, sum]);
    "fmls" 0x0ea0_cc00 SD_VECTORS => float(cpu, Fma, &[negated(cpu, a), b, sum]);
};

const BY_ELEMENT: &[Row] = family! { cpu;
    ".element" (d: FD; n: FN, m: ELEMENT, i: ELEMENT_INDEX) floats " {d}, {n}, {m}[{i}]" => each [n] |[a]|;
    "fmul" 0x0f80_9000 SD_SD => binary(cpu, FMul, a, element(cpu, m, i));
};

const FUSED_BY_ELEMENT: &[Row] = family! { cpu;
    ".element" (d: FD; old: OLD, n: FN, m: ELEMENT, i: ELEMENT_INDEX) floats " {d}, {n}, {m}[{i}]" => each [old, n] |[sum, a]|;
    "fmla" 0x0f80_1000 SD_SD => float(cpu, Fma, &[a, element(cpu, m, i), sum]);
    "fmls" 0x0f80_5000 SD_SD => float(cpu, Fma, &[negated(cpu, a), element(cpu, m, i), sum]);
};

const UNARY: &[Row] = family! { cpu;
    ".unary" (d: FD; n: FN) floats " {d}, {n}" => each [n] |[a]|;
    "fabs" 0x0ea0_f800 SD_VECTORS => unary(cpu, FAbs, a);
    "fneg" 0x2ea0_f800 SD_VECTORS => unary(cpu, FNeg, a);
    "fsqrt" 0x2ea1_f800 SD_VECTORS => unary(cpu, Sqrt, a);
    "frintn" 0x0e21_8800 SD_VECTORS => unary(cpu, RoundEven, a);
    "frinta" 0x2e21_8800 SD_VECTORS => unary(cpu, Round, a);
    "frintp" 0x0ea1_8800 SD_VECTORS => unary(cpu, Ceil, a);
    "frintm" 0x0e21_9800 SD_VECTORS => unary(cpu, Floor, a);
    "frintz" 0x0ea1_9800 SD_VECTORS => unary(cpu, FTrunc, a);
    "frintx" 0x2e21_9800 SD_VECTORS => unary(cpu, Rint, a);
    "frinti" 0x2ea1_9800 SD_VECTORS => unary(cpu, NearbyInt, a);
    "scvtf" 0x0e21_d800 SD_SD => unary(cpu, SIToFP, a);
    "ucvtf" 0x2e21_d800 SD_SD => unary(cpu, UIToFP, a);
    "fcvtzs" 0x0ea1_b800 SD_SD => unary(cpu, FPToSISat, a);
    "fcvtzu" 0x2ea1_b800 SD_SD => unary(cpu, FPToUISat, a);
    "fcvtns" 0x0e21_a800 SD_SD => unary(cpu, FPToSISat, unary(cpu, RoundEven, a));
    "fcvtnu" 0x2e21_a800 SD_SD => unary(cpu, FPToUISat, unary(cpu, RoundEven, a));
    "fcvtas" 0x0e21_c800 SD_SD => unary(cpu, FPToSISat, unary(cpu, Round, a));
    "fcvtau" 0x2e21_c800 SD_SD => unary(cpu, FPToUISat, unary(cpu, Round, a));
    "fcvtps" 0x0ea1_a800 SD_SD => unary(cpu, FPToSISat, unary(cpu, Ceil, a));
    "fcvtpu" 0x2ea1_a800 SD_SD => unary(cpu, FPToUISat, unary(cpu, Ceil, a));
    "fcvtms" 0x0e21_b800 SD_SD => unary(cpu, FPToSISat, unary(cpu, Floor, a));
    "fcvtmu" 0x2e21_b800 SD_SD => unary(cpu, FPToUISat, unary(cpu, Floor, a));
};

const WITH_ZERO: &[Row] = family! { cpu;
    ".zero" (d: FD; n: FN) floats " {d}, {n}, #0.0" => each [n] |[a]|;
    "fcmeq" 0x0ea0_d800 SD_SD => with_zero(cpu, EQUAL, a);
    "fcmgt" 0x0ea0_c800 SD_SD => with_zero(cpu, GREATER, a);
    "fcmge" 0x2ea0_c800 SD_SD => with_zero(cpu, GREATER | EQUAL, a);
    "fcmlt" 0x0ea0_e800 SD_SD => with_zero(cpu, LESS, a);
    "fcmle" 0x2ea0_d800 SD_SD => with_zero(cpu, LESS | EQUAL, a);
};

const FIXED_POINT: &[Row] = family! { cpu;
    ".shift" (d: FD; n: FN, point: RIGHT_SHIFT) by_length " {d}, {n}, #{point}" => each [n] |[a]|;
    "scvtf" 0x0f00_e400 SD_SD => from_fixed(cpu, SIToFP, a, point, a.width());
    "ucvtf" 0x2f00_e400 SD_SD => from_fixed(cpu, UIToFP, a, point, a.width());
    "fcvtzs" 0x0f00_fc00 SD_SD => to_fixed(cpu, FPToSISat, a, point, a.width());
    "fcvtzu" 0x2f00_fc00 SD_SD => to_fixed(cpu, FPToUISat, a, point, a.width());
};

const fn precision(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, |size| length(size) | (lane_width(size) / 32) << 22)
}

const PRECISIONS: &[Row] = rows! { cpu;
    "fcvtl.long" (d: WIDE_D; n: FN) precision(0x0e21_7800, HS, "fcvtl{|2} {d}, {n}") => long(cpu, [half(n)], |[a]| cpu.apply(FPExt, &[a], 2 * a.width()));
    "fcvtn.narrow" (d: FD; n: WIDE_N) precision(0x0e21_6800, HS, "fcvtn{|2} {d}, {n}") => narrow(cpu, [n], |[a]| cpu.apply(FPTrunc, &[a], a.width() / 2));
    "fcvtxn.narrow" (d: FD; n: WIDE_N) precision(0x2e21_6800, &[S2, S4], "fcvtxn{|2} {d}, {n}") => narrow(cpu, [n], |[a]| round_to_odd(cpu, a));
    "fcvtxn.scalar" (d: SD; n: DD.at(5)) fixed(0x7e61_6800, "fcvtxn {d}, {n}") => round_to_odd(cpu, n);
};

const PAIRWISE: &[Row] = family! { cpu;
    ".same" (d: FD; n: FN, m: FM) floats " {d}, {n}, {m}" => pairwise [n, m] |[a, b]|;
    "faddp" 0x2e20_d400 SD_VECTORS => binary(cpu, FAdd, a, b);
    "fmaxp" 0x2e20_f400 SD_VECTORS => binary(cpu, Maximum, a, b);
    "fminp" 0x2ea0_f400 SD_VECTORS => binary(cpu, Minimum, a, b);
    "fmaxnmp" 0x2e20_c400 SD_VECTORS => number_of(cpu, MaximumNum, a, b);
    "fminnmp" 0x2ea0_c400 SD_VECTORS => number_of(cpu, MinimumNum, a, b);
};

const PAIR: &[Row] = family! { cpu;
    ".across" (d: LANE_D; n: FN) floats " {d}, {n}" => pairwise [n] |[a, b]|;
    "faddp" 0x7e30_d800 &[S2, D2] => binary(cpu, FAdd, a, b);
    "fmaxp" 0x7e30_f800 &[S2, D2] => binary(cpu, Maximum, a, b);
    "fminp" 0x7eb0_f800 &[S2, D2] => binary(cpu, Minimum, a, b);
    "fmaxnmp" 0x7e30_c800 &[S2, D2] => number_of(cpu, MaximumNum, a, b);
    "fminnmp" 0x7eb0_c800 &[S2, D2] => number_of(cpu, MinimumNum, a, b);
};

const ACROSS: &[Row] = family! { cpu;
    ".across" (d: LANE_D; n: FN) floats " {d}, {n}" => tree [n] |[a, b]|;
    "fmaxv" 0x2e30_f800 &[S4] => binary(cpu, Maximum, a, b);
    "fminv" 0x2eb0_f800 &[S4] => binary(cpu, Minimum, a, b);
    "fmaxnmv" 0x2e30_c800 &[S4] => number_of(cpu, MaximumNum, a, b);
    "fminnmv" 0x2eb0_c800 &[S4] => number_of(cpu, MinimumNum, a, b);
};

/// Reduces four lanes two by two. The order shows when one is a signalling NaN.
fn tree<'a>(
    cpu: &Cpu<'a>,
    operand: [Expr<'a>; 1],
    meaning: impl Fn([Expr<'a>; 2]) -> Expr<'a>,
) -> Expr<'a> {
    pairwise(cpu, [pairwise(cpu, operand, &meaning)], &meaning)
}

fn compare<'a>(cpu: &Cpu<'a>, predicate: u64, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    cpu.apply(FCmp, &[a, b, cpu.number(4, predicate)], 1)
}

fn with_zero<'a>(cpu: &Cpu<'a>, predicate: u64, a: Expr<'a>) -> Expr<'a> {
    mask(compare(cpu, predicate, a, cpu.number(a.width(), 0)), a)
}

/// The single next to a double on the side of zero, with its last bit set if the two differ.
fn round_to_odd<'a>(cpu: &Cpu<'a>, double: Expr<'a>) -> Expr<'a> {
    let nearest = cpu.apply(FPTrunc, &[double], 32);
    let [found, exact] = [cpu.apply(FPExt, &[nearest], 64), double].map(|it| unary(cpu, FAbs, it));
    let below = compare(cpu, LESS, found, exact).choose(nearest | 1, nearest);
    compare(cpu, GREATER, found, exact).choose((nearest - 1) | 1, below)
}
