//! Advanced SIMD's immediates: one byte, which is spread over each lane in one of several ways.

use super::fields::*;
use super::lanes::*;
use crate::field::Field;
use crate::meaning::any;
use crate::row::{Row, fixed, rows};
use lockstep_ir::mir::OperandKind::{Imm, Named};
use lockstep_ir::mir::Width::Fixed;
use lockstep_ir::mir::{Cpu, Expr};

const BYTE: Field = Field::number(Imm(Fixed(8), any), 5, 0)
    .masked(7 << 11 | 31)
    .encoded(|byte, _| (byte as u32 >> 5 & 7) << 11 | byte as u32 & 31)
    .decoded(|bits, _| Some((bits >> 11 << 5 | bits & 31).into()))
    .printed(|byte, _| (byte as u8).to_string());
const BYTE_MASK: Field = BYTE.printed(|bits, _| format!("{:#x}", byte_mask(bits as u8)));
const FLOAT_BYTE: Field = BYTE.printed(|short, inst| {
    float_text(expand_float(short as u8, lane_width(inst.size)), lane_width(inst.size))
});

/// Which byte of a lane the immediate is.
const PLACE: Field =
    Field::number(Imm(Fixed(32), |cpu, it| it.ult(u64::from(lane_width(cpu.size()) / 8))), 13, 2)
        .printed(|bytes, _| (8 * bytes).to_string());
const FILLS: [&str; 2] = ["8", "16"];
/// How many ones are shifted in below it.
const FILL: Field = Field::number(Named(&FILLS), 12, 1).printed(|it, _| FILLS[it as usize].into());

const fn shifted(bits: u32, text: &'static str) -> Row {
    fixed(bits, text).shaped(HS, |size| length(size) | u32::from(lane_width(size) == 16) << 15)
}

pub(super) const ROWS: &[Row] = rows! { cpu;
    "movi.shifted" (d: FD; i: BYTE, at: PLACE) shifted(0x0f00_0400, "movi {d}, #{i}, lsl #{at}") => splat(cpu, placed(cpu, i, at));
    "mvni.shifted" (d: FD; i: BYTE, at: PLACE) shifted(0x2f00_0400, "mvni {d}, #{i}, lsl #{at}") => splat(cpu, !placed(cpu, i, at));
    "orr.shifted" (d: FD; old: OLD, i: BYTE, at: PLACE) shifted(0x0f00_1400, "orr {d}, #{i}, lsl #{at}") => each(cpu, [old], |[a]| a | placed(cpu, i, at));
    "bic.shifted" (d: FD; old: OLD, i: BYTE, at: PLACE) shifted(0x2f00_1400, "bic {d}, #{i}, lsl #{at}") => each(cpu, [old], |[a]| a & !placed(cpu, i, at));
    "movi.filled" (d: FD; i: BYTE, by: FILL) by_length(0x0f00_c400, &[S2, S4], "movi {d}, #{i}, msl #{by}") => splat(cpu, filled(cpu, i, by));
    "mvni.filled" (d: FD; i: BYTE, by: FILL) by_length(0x2f00_c400, &[S2, S4], "mvni {d}, #{i}, msl #{by}") => splat(cpu, !filled(cpu, i, by));
    "movi.bytes" (d: FD; i: BYTE) by_length(0x0f00_e400, B, "movi {d}, #{i}") => splat(cpu, i);
    "movi.mask" (d: FD; i: BYTE_MASK) fixed(0x2f00_e400, "movi {d}, #{i}").shaped(&[64, D2], |size| u32::from(size == D2) << 30) => splat(cpu, vector((0..8).map(|at| i.bit(at).resize_signed(8))));
    "fmov.vector" (d: FD; i: FLOAT_BYTE) fixed(0x0f00_f400, "fmov {d}, #{i}").shaped(SD_VECTORS, |size| length(size) | u32::from(size == D2) << 29) => splat(cpu, short_lane(cpu, i));
};

/// A byte of ones for each bit that is set.
fn byte_mask(bits: u8) -> u64 {
    (0..8).filter(|bit| bits >> bit & 1 == 1).map(|bit| 0xff << (8 * bit)).sum()
}

fn placed<'a>(cpu: &Cpu<'a>, byte: Expr<'a>, place: Expr<'a>) -> Expr<'a> {
    let width = lane_width(cpu.size());
    byte.resize(width) << (place.resize(width) << 3)
}

fn filled<'a>(cpu: &Cpu<'a>, byte: Expr<'a>, fill: Expr<'a>) -> Expr<'a> {
    byte.above(!cpu.number(8 << cpu.literal(fill), 0)).resize(32)
}

fn short_lane<'a>(cpu: &Cpu<'a>, short: Expr<'a>) -> Expr<'a> {
    let width = lane_width(cpu.size());
    cpu.number(width, expand_float(cpu.literal(short) as u8, width) as u64)
}
