//! The arrangements of Advanced SIMD, where a word has them, and the fields that depend on them.

pub(super) use crate::aarch64::fields::*;
use crate::arrangement::Arrangement;
use crate::field::{FLOAT, Field, Operands};
use crate::row::{Row, fixed};
use lockstep_ir::mir::OperandKind::Imm;
use lockstep_ir::mir::Width::Fixed;

const fn vector(count: u32, lane: u32) -> u32 {
    Arrangement { count, lane }.size()
}

pub(super) const B8: u32 = vector(8, 8);
pub(super) const B16: u32 = vector(16, 8);
pub(super) const H4: u32 = vector(4, 16);
pub(super) const H8: u32 = vector(8, 16);
pub(super) const S2: u32 = vector(2, 32);
pub(super) const S4: u32 = vector(4, 32);
pub(super) const D1: u32 = vector(1, 64);
pub(super) const D2: u32 = vector(2, 64);

// The vectors with lanes of these letters. After an underscore come the scalars.
pub(super) const B: &[u32] = &[B8, B16];
pub(super) const BH: &[u32] = &[B8, B16, H4, H8];
pub(super) const BHS: &[u32] = &[B8, B16, H4, H8, S2, S4];
pub(super) const BHSD: &[u32] = &[B8, B16, H4, H8, S2, S4, D2];
pub(super) const BHSD_D: &[u32] = &[B8, B16, H4, H8, S2, S4, D2, 64];
pub(super) const BHSD_BHSD: &[u32] = &[B8, B16, H4, H8, S2, S4, D2, 8, 16, 32, 64];
pub(super) const HS: &[u32] = &[H4, H8, S2, S4];
pub(super) const HS_HS: &[u32] = &[H4, H8, S2, S4, 16, 32];
pub(super) const SD_VECTORS: &[u32] = &[S2, S4, D2];
pub(super) const SD_SD: &[u32] = &[S2, S4, D2, 32, 64];
pub(super) const SCALARS: &[u32] = &[8, 16, 32, 64];

pub(super) fn lane_width(size: u32) -> u32 {
    Arrangement::of(size).lane
}

/// The power of two that a lane has of bytes.
pub(super) fn lane_power(size: u32) -> u32 {
    (lane_width(size) / 8).ilog2()
}

/// The bits that tell a scalar, a short vector and a long one apart.
pub(super) fn length(size: u32) -> u32 {
    match Arrangement::of(size) {
        Arrangement { count: 0, .. } => 0x5000_0000,
        vector => u32::from(vector.is_wide()) << 30,
    }
}

/// An instruction whose lane width is fixed, or is part of an operand.
pub(super) const fn by_length(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, length)
}

pub(super) const fn integers(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, |size| length(size) | lane_power(size) << 22)
}

pub(super) const fn floats(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, |size| length(size) | (lane_width(size) / 64) << 22)
}

/// The result's register as an operand.
pub(super) const OLD: Field = FD.tied(0);

/// A long vector whose lanes are twice as wide as the arrangement's.
pub(super) const WIDE_D: Field = QD.printed(|number, inst| {
    let lane = 2 * lane_width(inst.size);
    float_name(number, Arrangement { count: 128 / lane, lane })
});
pub(super) const WIDE_N: Field = WIDE_D.at(5);
pub(super) const WIDE_M: Field = WIDE_D.at(16);
pub(super) const WIDE_OLD: Field = WIDE_D.tied(0);

/// A result of one lane.
pub(super) const LANE_D: Field =
    QD.printed(|number, inst| float_name(number, Arrangement::of(lane_width(inst.size))));

/// A whole register, of which an index picks a lane.
pub(super) const INDEXED_D: Field =
    QD.printed(|number, inst| format!("v{}.{}", number & 31, letter(lane_width(inst.size))));
pub(super) const INDEXED_N: Field = INDEXED_D.at(5);

/// The index of a lane in a whole register. Each user says how it is encoded.
pub(super) const LANE_INDEX: Field = Field::number(
    Imm(Fixed(32), |cpu, index| index.ult(u64::from(128 / lane_width(cpu.size())))),
    0,
    0,
);

/// The last operand of an instruction by element. With lanes of 16 bits, its index takes the highest
/// bit of the register's number.
pub(super) const ELEMENT: Field = INDEXED_D
    .at(16)
    .encoded(|number, inst| number as u32 & element_mask(inst))
    .decoded(|bits, inst| Some(i64::from(bits & element_mask(inst)) + i64::from(FLOAT)));

fn element_mask(inst: &Operands) -> u32 {
    if lane_width(inst.size) == 16 { 15 } else { 31 }
}

/// The bits `H:L:M` count halves of words.
pub(super) const ELEMENT_INDEX: Field = LANE_INDEX
    .at(11)
    .masked(3 << 9 | 1)
    .encoded(|index, inst| {
        let halves = index as u32 * lane_width(inst.size) / 16;
        (halves & 3) << 9 | halves >> 2
    })
    .decoded(|bits, inst| {
        Some((((bits & 1) << 2 | bits >> 9) * 16 / lane_width(inst.size)).into())
    });

/// How far a lane is shifted. The same bits give the lane's width, by their highest one.
pub(super) const LEFT_SHIFT: Field =
    Field::number(Imm(Fixed(32), |cpu, by| by.ult(u64::from(lane_width(cpu.size())))), 16, 7)
        .encoded(|by, inst| lane_width(inst.size) + by as u32)
        .decoded(|bits, inst| Some(i64::from(bits) - i64::from(lane_width(inst.size))));
pub(super) const RIGHT_SHIFT: Field =
    Field::number(Imm(Fixed(32), |cpu, by| (by - 1).ult(u64::from(lane_width(cpu.size())))), 16, 7)
        .encoded(|by, inst| 2 * lane_width(inst.size) - by as u32)
        .decoded(|bits, inst| Some(2 * i64::from(lane_width(inst.size)) - i64::from(bits)));
