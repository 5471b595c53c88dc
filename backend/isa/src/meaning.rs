//! Pieces of meaning, and tests of immediates, that every target's table uses.

use lockstep_ir::Op;
use lockstep_ir::mir::{Atomicity, Cpu, Expr};

pub(crate) const ORDERED: Atomicity = Atomicity { is_ordered: true, is_exclusive: false };
pub(crate) const EXCLUSIVE: Atomicity = Atomicity { is_ordered: false, is_exclusive: true };
pub(crate) const ORDERED_EXCLUSIVE: Atomicity = Atomicity { is_ordered: true, is_exclusive: true };

/// The test of an immediate that may be anything.
pub(crate) fn any<'a>(cpu: &Cpu<'a>, _: Expr<'a>) -> Expr<'a> {
    cpu.number(1, 1)
}

pub(crate) fn unsigned<'a, const BITS: u32>(_: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    value.ult(1 << BITS)
}

pub(crate) fn signed<'a, const BITS: u32>(_: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    (value + (1 << (BITS - 1))).ult(1 << BITS)
}

/// The test of a bit's index in a register.
pub(crate) fn bit_index<'a>(_: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    value.ult(u64::from(value.width()))
}

/// The test of the width of a bit field whose lowest bit is operand `LOW`.
pub(crate) fn field_width<'a, const LOW: usize>(cpu: &Cpu<'a>, width: Expr<'a>) -> Expr<'a> {
    (width - 1).ult(-cpu.operand(LOW) + u64::from(width.width()))
}

/// `count` ones, at the low end.
pub(crate) fn low_mask(count: Expr<'_>) -> Expr<'_> {
    !((count | u64::MAX) << count)
}

/// `into` with the `width` bits from `low` up taken from the low end of `from`.
pub(crate) fn insert<'a>(
    into: Expr<'a>,
    from: Expr<'a>,
    low: Expr<'a>,
    width: Expr<'a>,
) -> Expr<'a> {
    into & !(low_mask(width) << low) | (from & low_mask(width)) << low
}

/// `amount` is at most the width.
pub(crate) fn rotate_right<'a>(value: Expr<'a>, amount: Expr<'a>) -> Expr<'a> {
    value >> amount | value << (-amount + u64::from(value.width()))
}

/// The choice with this index, or the last.
pub(crate) fn pick<'a>(index: Expr<'a>, choices: &[Expr<'a>]) -> Expr<'a> {
    let (&last, rest) = choices.split_last().expect("there is a choice");
    let earlier = rest.iter().enumerate().rev();
    earlier.fold(last, |later, (place, &choice)| index.equals(place as u64).choose(choice, later))
}

/// A float operation whose result is as wide as its operands.
pub(crate) fn float<'a>(cpu: &Cpu<'a>, op: Op, operands: &[Expr<'a>]) -> Expr<'a> {
    cpu.apply(op, operands, operands[0].width())
}

/// A generic operation on one value, with a result as wide.
pub(crate) fn unary<'a>(cpu: &Cpu<'a>, op: Op, a: Expr<'a>) -> Expr<'a> {
    cpu.apply(op, &[a], a.width())
}

/// A generic operation on two values, with a result as wide.
pub(crate) fn binary<'a>(cpu: &Cpu<'a>, op: Op, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    cpu.apply(op, &[a, b], a.width())
}
