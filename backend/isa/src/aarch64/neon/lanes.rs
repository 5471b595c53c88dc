//! Takes vectors apart and puts them together, so that a row says only what becomes of one lane.

use super::fields::lane_width;
use crate::arrangement::Arrangement;
use crate::field::FLOAT;
use crate::meaning::{binary, pick};
use lockstep_ir::mir::Register::Float;
use lockstep_ir::mir::{Cpu, Expr};
use lockstep_ir::{Bits, Op};

/// Rows that differ only in their mnemonics, their bits, their arrangements and one lane's meaning.
/// The heading gives the rest: `"SUFFIX" (fields) encoding "TEXT" => traversal operands |lanes|;`.
macro_rules! family {
    ($cpu:ident; $suffix:literal $fields:tt $encoding:ident $text:literal
        => $traversal:ident $operands:tt |$lanes:tt|;
        $($mnemonic:literal $bits:literal $sizes:expr => $meaning:expr;)*
    ) => {
        $crate::row::rows! { $cpu; $(
            $mnemonic + $suffix $fields $encoding($bits, $sizes, concat!($mnemonic, $text))
                => $traversal($cpu, $operands, |$lanes| $meaning);
        )* }
    };
}

pub(super) use family;

/// The lanes of this width, lowest first.
pub(super) fn split(value: Expr<'_>, width: u32) -> Vec<Expr<'_>> {
    (0..value.width() / width).map(|index| value.extract(index * width, width)).collect()
}

/// The lanes that `value` has in the instruction's arrangement.
pub(super) fn lanes<'a>(cpu: &Cpu<'a>, value: Expr<'a>) -> Vec<Expr<'a>> {
    split(value, lane_width(cpu.size()))
}

/// The vector of these lanes, lowest first.
pub(super) fn vector<'a>(lanes: impl IntoIterator<Item = Expr<'a>>) -> Expr<'a> {
    lanes.into_iter().reduce(|low, high| high.above(low)).expect("a vector has a lane")
}

pub(super) fn lane_count(cpu: &Cpu<'_>) -> u32 {
    Arrangement::of(cpu.size()).count.max(1)
}

/// `value` in each lane.
pub(super) fn splat<'a>(cpu: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    vector((0..lane_count(cpu)).map(|_| value))
}

/// The lane of `whole` that the immediate `index` names.
pub(super) fn element<'a>(cpu: &Cpu<'a>, whole: Expr<'a>, index: Expr<'a>) -> Expr<'a> {
    pick(index, &lanes(cpu, whole))
}

/// `whole` with `value` in that lane.
pub(super) fn with_element<'a>(
    cpu: &Cpu<'a>,
    whole: Expr<'a>,
    index: Expr<'a>,
    value: Expr<'a>,
) -> Expr<'a> {
    let value = value.resize(lane_width(cpu.size()));
    vector((0..).zip(lanes(cpu, whole)).map(|(at, old)| index.equals(at).choose(value, old)))
}

/// The narrow lanes that a widening instruction takes: all of a short vector, or a long one's upper
/// half.
pub(super) fn half(value: Expr<'_>) -> Expr<'_> {
    value.extract(value.width() - 64, 64)
}

fn zip<'a, const N: usize>(
    count: u32,
    operands: [Expr<'a>; N],
    meaning: impl Fn([Expr<'a>; N]) -> Expr<'a>,
) -> Expr<'a> {
    let lanes = operands.map(|operand| split(operand, operand.width() / count));
    vector((0..count as usize).map(|index| meaning(lanes.each_ref().map(|it| it[index]))))
}

/// Lane by lane.
pub(super) fn each<'a, const N: usize>(
    cpu: &Cpu<'a>,
    operands: [Expr<'a>; N],
    meaning: impl Fn([Expr<'a>; N]) -> Expr<'a>,
) -> Expr<'a> {
    zip(lane_count(cpu), operands, meaning)
}

/// On whole registers, for what treats all bits alike.
pub(super) fn bitwise<'a, const N: usize>(
    _: &Cpu<'a>,
    operands: [Expr<'a>; N],
    meaning: impl Fn([Expr<'a>; N]) -> Expr<'a>,
) -> Expr<'a> {
    meaning(operands)
}

/// Lane by lane, on wide vectors and on [`half`] of narrow ones.
pub(super) fn long<'a, const N: usize>(
    cpu: &Cpu<'a>,
    operands: [Expr<'a>; N],
    meaning: impl Fn([Expr<'a>; N]) -> Expr<'a>,
) -> Expr<'a> {
    zip(64 / lane_width(cpu.size()), operands, meaning)
}

/// Lane by lane, from wide vectors to a short one, or to the upper half of a long one.
pub(super) fn narrow<'a, const N: usize>(
    cpu: &Cpu<'a>,
    operands: [Expr<'a>; N],
    meaning: impl Fn([Expr<'a>; N]) -> Expr<'a>,
) -> Expr<'a> {
    let result = long(cpu, operands, meaning);
    if Arrangement::of(cpu.size()).is_wide() {
        result.above(cpu.read(Float(cpu.destination() as u8 - FLOAT)).resize(64))
    } else {
        result
    }
}

/// On each two neighbouring lanes of the operands, which are laid end to end.
pub(super) fn pairwise<'a, const N: usize>(
    cpu: &Cpu<'a>,
    operands: [Expr<'a>; N],
    meaning: impl Fn([Expr<'a>; 2]) -> Expr<'a>,
) -> Expr<'a> {
    let lanes = operands.map(|operand| lanes(cpu, operand)).concat();
    vector(lanes.as_chunks().0.iter().copied().map(meaning))
}

/// From the lowest lane up, as the IR's reductions go.
pub(super) fn fold<'a>(
    cpu: &Cpu<'a>,
    [operand]: [Expr<'a>; 1],
    meaning: impl Fn([Expr<'a>; 2]) -> Expr<'a>,
) -> Expr<'a> {
    lanes(cpu, operand).into_iter().reduce(|a, b| meaning([a, b])).expect("a vector has a lane")
}

/// All ones if the one bit of `truth` is set, in a lane as wide as `like`.
pub(super) fn mask<'a>(truth: Expr<'a>, like: Expr<'a>) -> Expr<'a> {
    truth.resize_signed(like.width())
}

/// Extends to twice the width, with the sign.
pub(super) fn sext(lane: Expr<'_>) -> Expr<'_> {
    lane.resize_signed(2 * lane.width())
}

/// Extends to twice the width, with zeros.
pub(super) fn zext(lane: Expr<'_>) -> Expr<'_> {
    lane.resize(2 * lane.width())
}

pub(super) fn low_half(lane: Expr<'_>) -> Expr<'_> {
    lane.resize(lane.width() / 2)
}

pub(super) fn high_half(lane: Expr<'_>) -> Expr<'_> {
    lane.extract(lane.width() / 2, lane.width() / 2)
}

/// The nearest signed number of half the width.
pub(super) fn saturate_signed<'a>(cpu: &Cpu<'a>, lane: Expr<'a>) -> Expr<'a> {
    let limit = |bits: Bits| cpu.constant(bits.resize_signed(lane.width()));
    let below = binary(cpu, Op::SMin, lane, limit(Bits::signed_max(lane.width() / 2)));
    low_half(binary(cpu, Op::SMax, below, limit(Bits::signed_min(lane.width() / 2))))
}

/// The nearest unsigned number of half the width.
pub(super) fn saturate_unsigned<'a>(cpu: &Cpu<'a>, lane: Expr<'a>) -> Expr<'a> {
    let greatest = cpu.constant(Bits::low_mask(lane.width(), lane.width() / 2));
    low_half(binary(cpu, Op::UMin, lane, greatest))
}

/// The unsigned number of half the width that is nearest to a signed one.
pub(super) fn saturate_to_unsigned<'a>(cpu: &Cpu<'a>, lane: Expr<'a>) -> Expr<'a> {
    saturate_unsigned(cpu, binary(cpu, Op::SMax, lane, cpu.number(lane.width(), 0)))
}

/// The product of two polynomials over one bit, cut to the width of `a`.
pub(super) fn carryless_product<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let terms = (0..b.width()).map(|bit| b.bit(bit).choose(a << u64::from(bit), 0));
    terms.reduce(|sum, term| sum ^ term).expect("a lane has a bit")
}
