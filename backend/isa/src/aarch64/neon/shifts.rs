//! Advanced SIMD's shifts, by an immediate or by each lane of a register.

use super::fields::*;
use super::lanes::*;
use crate::row::{Row, join, row_count};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[LEFT, RIGHT, INSERT_LEFT, ACCUMULATING, LONG, NARROW, BY_REGISTER];

const LEFT: &[Row] = family! { cpu;
    ".shift" (d: FD; n: FN, by: LEFT_SHIFT) by_length " {d}, {n}, #{by}" => shifting ([n], by) |([a], by)|;
    "shl" 0x0f00_5400 BHSD_D => a << by;
    "sqshl" 0x0f00_7400 BHSD_BHSD => signed_left(cpu, a, by);
    "uqshl" 0x2f00_7400 BHSD_BHSD => unsigned_left(a, by);
    "sqshlu" 0x2f00_6400 BHSD_BHSD => (!a.sign()).choose(unsigned_left(a, by), 0);
};

const RIGHT: &[Row] = family! { cpu;
    ".shift" (d: FD; n: FN, by: RIGHT_SHIFT) by_length " {d}, {n}, #{by}" => shifting ([n], by) |([a], by)|;
    "sshr" 0x0f00_0400 BHSD_D => a.ashr(by);
    "ushr" 0x2f00_0400 BHSD_D => a >> by;
    "srshr" 0x0f00_2400 BHSD_D => signed_rounding(a, by);
    "urshr" 0x2f00_2400 BHSD_D => unsigned_rounding(a, by);
};

const INSERT_LEFT: &[Row] = family! { cpu;
    ".shift" (d: FD; old: OLD, n: FN, by: LEFT_SHIFT) by_length " {d}, {n}, #{by}" => shifting ([old, n], by) |([old, a], by)|;
    "sli" 0x2f00_5400 BHSD_D => old & !(ones(cpu, a) << by) | a << by;
};

const ACCUMULATING: &[Row] = family! { cpu;
    ".shift" (d: FD; old: OLD, n: FN, by: RIGHT_SHIFT) by_length " {d}, {n}, #{by}" => shifting ([old, n], by) |([old, a], by)|;
    "ssra" 0x0f00_1400 BHSD_D => old + a.ashr(by);
    "usra" 0x2f00_1400 BHSD_D => old + (a >> by);
    "srsra" 0x0f00_3400 BHSD_D => old + signed_rounding(a, by);
    "ursra" 0x2f00_3400 BHSD_D => old + unsigned_rounding(a, by);
    "sri" 0x2f00_4400 BHSD_D => old & !(ones(cpu, a) >> by) | a >> by;
};

const LONG: &[Row] = family! { cpu;
    ".shift" (d: WIDE_D; n: FN, by: LEFT_SHIFT) by_length "{|2} {d}, {n}, #{by}" => long [half(n)] |[a]|;
    "sshll" 0x0f00_a400 BHS => sext(a) << by.resize(2 * a.width());
    "ushll" 0x2f00_a400 BHS => zext(a) << by.resize(2 * a.width());
};

const NARROW: &[Row] = family! { cpu;
    ".shift" (d: FD; n: WIDE_N, by: RIGHT_SHIFT) by_length "{|2} {d}, {n}, #{by}" => narrowing (n, by) |(a, by)|;
    "shrn" 0x0f00_8400 BHS => low_half(a >> by);
    "rshrn" 0x0f00_8c00 BHS => low_half(unsigned_rounding(a, by));
    "sqshrn" 0x0f00_9400 BHS => saturate_signed(cpu, a.ashr(by));
    "uqshrn" 0x2f00_9400 BHS => saturate_unsigned(cpu, a >> by);
    "sqshrun" 0x2f00_8400 BHS => saturate_to_unsigned(cpu, a.ashr(by));
    "sqrshrn" 0x0f00_9c00 BHS => saturate_signed(cpu, signed_rounding(a, by));
    "uqrshrn" 0x2f00_9c00 BHS => saturate_unsigned(cpu, unsigned_rounding(a, by));
    "sqrshrun" 0x2f00_8c00 BHS => saturate_to_unsigned(cpu, signed_rounding(a, by));
};

/// The amount is a lane's lowest byte, and a negative one shifts right.
const BY_REGISTER: &[Row] = family! { cpu;
    ".same" (d: FD; n: FN, m: FM) integers " {d}, {n}, {m}" => each [n, m] |[a, b]|;
    "sshl" 0x0e20_4400 BHSD_D => b.bit(7).choose(a.ashr(right(b)), a << left(b));
    "ushl" 0x2e20_4400 BHSD_D => b.bit(7).choose(a >> right(b), a << left(b));
    "srshl" 0x0e20_5400 BHSD_D => b.bit(7).choose(signed_rounding(a, right(b)), a << left(b));
    "urshl" 0x2e20_5400 BHSD_D => b.bit(7).choose(unsigned_rounding(a, right(b)), a << left(b));
    "sqshl" 0x0e20_4c00 BHSD_BHSD => b.bit(7).choose(a.ashr(right(b)), signed_left(cpu, a, left(b)));
    "uqshl" 0x2e20_4c00 BHSD_BHSD => b.bit(7).choose(a >> right(b), unsigned_left(a, left(b)));
    "sqrshl" 0x0e20_5c00 BHSD_BHSD => b.bit(7).choose(signed_rounding(a, right(b)), signed_left(cpu, a, left(b)));
    "uqrshl" 0x2e20_5c00 BHSD_BHSD => b.bit(7).choose(unsigned_rounding(a, right(b)), unsigned_left(a, left(b)));
};

/// As [`each`], with the immediate as wide as a lane.
fn shifting<'a, const N: usize>(
    cpu: &Cpu<'a>,
    (operands, by): ([Expr<'a>; N], Expr<'a>),
    meaning: impl Fn(([Expr<'a>; N], Expr<'a>)) -> Expr<'a>,
) -> Expr<'a> {
    let by = by.resize(lane_width(cpu.size()));
    each(cpu, operands, |lanes| meaning((lanes, by)))
}

/// As [`narrow`], with the immediate as wide as a lane of the operand.
fn narrowing<'a>(
    cpu: &Cpu<'a>,
    (operand, by): (Expr<'a>, Expr<'a>),
    meaning: impl Fn((Expr<'a>, Expr<'a>)) -> Expr<'a>,
) -> Expr<'a> {
    let by = by.resize(2 * lane_width(cpu.size()));
    narrow(cpu, [operand], |[lane]| meaning((lane, by)))
}

fn left(amount: Expr<'_>) -> Expr<'_> {
    amount & 0xff
}

fn right(amount: Expr<'_>) -> Expr<'_> {
    -amount & 0xff
}

fn ones<'a>(cpu: &Cpu<'a>, like: Expr<'a>) -> Expr<'a> {
    cpu.constant(Bits::ones(like.width()))
}

/// Adds the last bit that is shifted out, which cannot overflow as adding half beforehand can.
fn signed_rounding<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    a.ashr(by) + (a.ashr(by - 1) & 1)
}

fn unsigned_rounding<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    (a >> by) + (a >> (by - 1) & 1)
}

/// Saturates.
fn signed_left<'a>(cpu: &Cpu<'a>, a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    let least = cpu.constant(Bits::signed_min(a.width()));
    (a << by).ashr(by).equals(a).choose(a << by, a.sign().choose(least, !least))
}

/// Saturates.
fn unsigned_left<'a>(a: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    (a << by >> by).equals(a).choose(a << by, u64::MAX)
}
