//! Advanced SIMD on integer lanes of one width: arithmetic, compares, logic and reductions.

use super::fields::*;
use super::lanes::*;
use crate::aarch64::integer::leading_signs;
use crate::meaning::{binary, unary};
use crate::row::{Row, join, row_count};
use lockstep_ir::Op::*;
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[
    SAME,
    ACCUMULATING,
    BY_ELEMENT,
    ACCUMULATING_BY_ELEMENT,
    LOGIC,
    SELECTS,
    UNARY,
    BYTES,
    WITH_ZERO,
    PAIRWISE,
    ACROSS,
];

const SAME: &[Row] = family! { cpu;
    ".same" (d: FD; n: FN, m: FM) integers " {d}, {n}, {m}" => each [n, m] |[a, b]|;
    "add" 0x0e20_8400 BHSD_D => a + b;
    "sub" 0x2e20_8400 BHSD_D => a - b;
    "mul" 0x0e20_9c00 BHS => a * b;
    "pmul" 0x2e20_9c00 B => carryless_product(a, b);
    "sqadd" 0x0e20_0c00 BHSD_BHSD => binary(cpu, SAddSat, a, b);
    "uqadd" 0x2e20_0c00 BHSD_BHSD => binary(cpu, UAddSat, a, b);
    "sqsub" 0x0e20_2c00 BHSD_BHSD => binary(cpu, SSubSat, a, b);
    "uqsub" 0x2e20_2c00 BHSD_BHSD => binary(cpu, USubSat, a, b);
    "shadd" 0x0e20_0400 BHS => halved(sext(a) + sext(b));
    "uhadd" 0x2e20_0400 BHS => halved(zext(a) + zext(b));
    "srhadd" 0x0e20_1400 BHS => halved(sext(a) + sext(b) + 1);
    "urhadd" 0x2e20_1400 BHS => halved(zext(a) + zext(b) + 1);
    "shsub" 0x0e20_2400 BHS => halved(sext(a) - sext(b));
    "uhsub" 0x2e20_2400 BHS => halved(zext(a) - zext(b));
    "smax" 0x0e20_6400 BHS => binary(cpu, SMax, a, b);
    "umax" 0x2e20_6400 BHS => binary(cpu, UMax, a, b);
    "smin" 0x0e20_6c00 BHS => binary(cpu, SMin, a, b);
    "umin" 0x2e20_6c00 BHS => binary(cpu, UMin, a, b);
    "sabd" 0x0e20_7400 BHS => a.slt(b).choose(b - a, a - b);
    "uabd" 0x2e20_7400 BHS => a.ult(b).choose(b - a, a - b);
    "sqdmulh" 0x0e20_b400 HS_HS => doubled_high(cpu, a, b, 0);
    "sqrdmulh" 0x2e20_b400 HS_HS => doubled_high(cpu, a, b, 1);
    "cmeq" 0x2e20_8c00 BHSD_D => mask(a.equals(b), a);
    "cmtst" 0x0e20_8c00 BHSD_D => mask(!(a & b).equals(0), a);
    "cmgt" 0x0e20_3400 BHSD_D => mask(b.slt(a), a);
    "cmhi" 0x2e20_3400 BHSD_D => mask(b.ult(a), a);
    "cmge" 0x0e20_3c00 BHSD_D => mask(!a.slt(b), a);
    "cmhs" 0x2e20_3c00 BHSD_D => mask(!a.ult(b), a);
};

const ACCUMULATING: &[Row] = family! { cpu;
    ".same" (d: FD; old: OLD, n: FN, m: FM) integers " {d}, {n}, {m}" => each [old, n, m] |[sum, a, b]|;
    "mla" 0x0e20_9400 BHS => sum + a * b;
    "mls" 0x2e20_9400 BHS => sum - a * b;
    "saba" 0x0e20_7c00 BHS => sum + a.slt(b).choose(b - a, a - b);
    "uaba" 0x2e20_7c00 BHS => sum + a.ult(b).choose(b - a, a - b);
};

const BY_ELEMENT: &[Row] = family! { cpu;
    ".element" (d: FD; n: FN, m: ELEMENT, i: ELEMENT_INDEX) integers " {d}, {n}, {m}[{i}]" => each [n] |[a]|;
    "mul" 0x0f00_8000 HS => a * element(cpu, m, i);
    "sqdmulh" 0x0f00_c000 HS_HS => doubled_high(cpu, a, element(cpu, m, i), 0);
    "sqrdmulh" 0x0f00_d000 HS_HS => doubled_high(cpu, a, element(cpu, m, i), 1);
};

const ACCUMULATING_BY_ELEMENT: &[Row] = family! { cpu;
    ".element" (d: FD; old: OLD, n: FN, m: ELEMENT, i: ELEMENT_INDEX) integers " {d}, {n}, {m}[{i}]" => each [old, n] |[sum, a]|;
    "mla" 0x2f00_0000 HS => sum + a * element(cpu, m, i);
    "mls" 0x2f00_4000 HS => sum - a * element(cpu, m, i);
};

const LOGIC: &[Row] = family! { cpu;
    ".same" (d: FD; n: FN, m: FM) by_length " {d}, {n}, {m}" => bitwise [n, m] |[a, b]|;
    "and" 0x0e20_1c00 B => a & b;
    "bic" 0x0e60_1c00 B => a & !b;
    "orr" 0x0ea0_1c00 B => a | b;
    "orn" 0x0ee0_1c00 B => a | !b;
    "eor" 0x2e20_1c00 B => a ^ b;
};

const SELECTS: &[Row] = family! { cpu;
    ".same" (d: FD; old: OLD, n: FN, m: FM) by_length " {d}, {n}, {m}" => bitwise [old, n, m] |[old, a, b]|;
    "bsl" 0x2e60_1c00 B => old & a | !old & b;
    "bit" 0x2ea0_1c00 B => b & a | !b & old;
    "bif" 0x2ee0_1c00 B => b & old | !b & a;
};

const UNARY: &[Row] = family! { cpu;
    ".unary" (d: FD; n: FN) integers " {d}, {n}" => each [n] |[a]|;
    "abs" 0x0e20_b800 BHSD_D => unary(cpu, Abs, a);
    "neg" 0x2e20_b800 BHSD_D => -a;
    "sqabs" 0x0e20_7800 BHSD_BHSD => a.sign().choose(saturating_negation(cpu, a), a);
    "sqneg" 0x2e20_7800 BHSD_BHSD => saturating_negation(cpu, a);
    "cls" 0x0e20_4800 BHS => leading_signs(a);
    "clz" 0x2e20_4800 BHS => a.leading_zeros();
    "cnt" 0x0e20_5800 B => unary(cpu, Ctpop, a);
    "rbit" 0x2e60_5800 B => a.reverse(1);
};

const BYTES: &[Row] = family! { cpu;
    ".unary" (d: FD; n: FN) by_length " {d}, {n}" => bitwise [n] |[a]|;
    "mvn" 0x2e20_5800 B => !a;
};

const WITH_ZERO: &[Row] = family! { cpu;
    ".zero" (d: FD; n: FN) integers " {d}, {n}, #0" => each [n] |[a]|;
    "cmeq" 0x0e20_9800 BHSD_D => mask(a.equals(0), a);
    "cmgt" 0x0e20_8800 BHSD_D => mask(cpu.number(a.width(), 0).slt(a), a);
    "cmge" 0x2e20_8800 BHSD_D => mask(!a.slt(0), a);
    "cmle" 0x2e20_9800 BHSD_D => mask(!cpu.number(a.width(), 0).slt(a), a);
    "cmlt" 0x0e20_a800 BHSD_D => mask(a.slt(0), a);
};

const PAIRWISE: &[Row] = family! { cpu;
    ".same" (d: FD; n: FN, m: FM) integers " {d}, {n}, {m}" => pairwise [n, m] |[a, b]|;
    "addp" 0x0e20_bc00 BHSD => a + b;
    "smaxp" 0x0e20_a400 BHS => binary(cpu, SMax, a, b);
    "umaxp" 0x2e20_a400 BHS => binary(cpu, UMax, a, b);
    "sminp" 0x0e20_ac00 BHS => binary(cpu, SMin, a, b);
    "uminp" 0x2e20_ac00 BHS => binary(cpu, UMin, a, b);
};

/// The vectors that have four lanes or more.
pub(super) const REDUCIBLE: &[u32] = &[B8, B16, H4, H8, S4];

const ACROSS: &[Row] = family! { cpu;
    ".across" (d: LANE_D; n: FN) integers " {d}, {n}" => fold [n] |[a, b]|;
    "addv" 0x0e31_b800 REDUCIBLE => a + b;
    "addp" 0x5e31_b800 &[D2] => a + b;
    "smaxv" 0x0e30_a800 REDUCIBLE => binary(cpu, SMax, a, b);
    "umaxv" 0x2e30_a800 REDUCIBLE => binary(cpu, UMax, a, b);
    "sminv" 0x0e31_a800 REDUCIBLE => binary(cpu, SMin, a, b);
    "uminv" 0x2e31_a800 REDUCIBLE => binary(cpu, UMin, a, b);
};

/// Half of a number, in half its width.
fn halved(wide: Expr<'_>) -> Expr<'_> {
    wide.extract(1, wide.width() / 2)
}

fn saturating_negation<'a>(cpu: &Cpu<'a>, a: Expr<'a>) -> Expr<'a> {
    binary(cpu, SSubSat, cpu.number(a.width(), 0), a)
}

/// The high half of twice the product. It is rounded if `round` is one.
fn doubled_high<'a>(cpu: &Cpu<'a>, a: Expr<'a>, b: Expr<'a>, round: u64) -> Expr<'a> {
    let point = u64::from(a.width() - 1);
    saturate_signed(cpu, (sext(a) * sext(b) + (round << (point - 1))).ashr(point))
}
