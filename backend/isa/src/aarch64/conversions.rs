//! AArch64's scalar conversions that only other compilers use: of half precision, with a rounding
//! of their own, and of fixed-point numbers. A suffix `w` or `x` tells the width of the integer.

use super::fields::*;
use super::float::typed;
use crate::field::Field;
use crate::meaning::{binary, unary};
use crate::row::{Row, fixed, join, row_count, rows};
use lockstep_ir::Op::{self, *};
use lockstep_ir::mir::OperandKind::Imm;
use lockstep_ir::mir::Width::Fixed;
use lockstep_ir::mir::{Cpu, Expr};
use lockstep_ir::semantics::Format;

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const HALVES: &[Row] = rows! { cpu;
    "FCVTtoH" (d: HD; n: FN) typed(0x1e23_c000, "fcvt {d}, {n}") => cpu.apply(FPTrunc, &[n], 16);
    "FCVTHtoS" (d: SD; n: HD.at(5)) fixed(0x1ee2_4000, "fcvt {d}, {n}") => cpu.apply(FPExt, &[n], 32);
    "FCVTHtoD" (d: DD; n: HD.at(5)) fixed(0x1ee2_c000, "fcvt {d}, {n}") => cpu.apply(FPExt, &[n], 64);
};

/// How many bits of an integer of `WIDTH` are after the point.
const fn point<const WIDTH: u64>() -> Field {
    Field::number(Imm(Fixed(32), |_, bits| (bits - 1).ult(WIDTH)), 10, 6)
        .encoded(|bits, _| 64 - bits as u32)
        .decoded(|scale, _| Some(64 - i64::from(scale)))
}

/// The conversions of an integer of `$width` bits in the register `$d`.
macro_rules! integers {
    ($suffix:literal $d:ident $width:literal $bit:literal) => {
        rows! { cpu;
            "FCVTNS" + $suffix (d: $d; n: FN) typed(0x1e20_0000 | $bit, "fcvtns {d}, {n}") => cpu.apply(FPToSISat, &[unary(cpu, RoundEven, n)], $width);
            "FCVTNU" + $suffix (d: $d; n: FN) typed(0x1e21_0000 | $bit, "fcvtnu {d}, {n}") => cpu.apply(FPToUISat, &[unary(cpu, RoundEven, n)], $width);
            "FCVTAS" + $suffix (d: $d; n: FN) typed(0x1e24_0000 | $bit, "fcvtas {d}, {n}") => cpu.apply(FPToSISat, &[unary(cpu, Round, n)], $width);
            "FCVTAU" + $suffix (d: $d; n: FN) typed(0x1e25_0000 | $bit, "fcvtau {d}, {n}") => cpu.apply(FPToUISat, &[unary(cpu, Round, n)], $width);
            "FCVTPS" + $suffix (d: $d; n: FN) typed(0x1e28_0000 | $bit, "fcvtps {d}, {n}") => cpu.apply(FPToSISat, &[unary(cpu, Ceil, n)], $width);
            "FCVTPU" + $suffix (d: $d; n: FN) typed(0x1e29_0000 | $bit, "fcvtpu {d}, {n}") => cpu.apply(FPToUISat, &[unary(cpu, Ceil, n)], $width);
            "FCVTMS" + $suffix (d: $d; n: FN) typed(0x1e30_0000 | $bit, "fcvtms {d}, {n}") => cpu.apply(FPToSISat, &[unary(cpu, Floor, n)], $width);
            "FCVTMU" + $suffix (d: $d; n: FN) typed(0x1e31_0000 | $bit, "fcvtmu {d}, {n}") => cpu.apply(FPToUISat, &[unary(cpu, Floor, n)], $width);
            "FCVTZSfixed" + $suffix (d: $d; n: FN, i: point::<$width>()) typed(0x1e18_0000 | $bit, "fcvtzs {d}, {n}, #{i}") => to_fixed(cpu, FPToSISat, n, i, $width);
            "FCVTZUfixed" + $suffix (d: $d; n: FN, i: point::<$width>()) typed(0x1e19_0000 | $bit, "fcvtzu {d}, {n}, #{i}") => to_fixed(cpu, FPToUISat, n, i, $width);
            "SCVTFfixed" + $suffix (d: FD; n: $d.at(5), i: point::<$width>()) typed(0x1e02_0000 | $bit, "scvtf {d}, {n}, #{i}") => from_fixed(cpu, SIToFP, n, i, cpu.size());
            "UCVTFfixed" + $suffix (d: FD; n: $d.at(5), i: point::<$width>()) typed(0x1e03_0000 | $bit, "ucvtf {d}, {n}, #{i}") => from_fixed(cpu, UIToFP, n, i, cpu.size());
        }
    };
}

const GROUPS: &[&[Row]] = &[HALVES, integers!("w" WD 32 0), integers!("x" XD 64 0x8000_0000)];

fn scaled<'a>(cpu: &Cpu<'a>, value: Expr<'a>, power: i32) -> Expr<'a> {
    binary(cpu, FMul, value, cpu.constant(Format::of(value.width()).power_of_two(power)))
}

/// The product is exact unless it overflows, and then the integer saturates either way.
pub(super) fn to_fixed<'a>(
    cpu: &Cpu<'a>,
    op: Op,
    value: Expr<'a>,
    point: Expr<'a>,
    width: u32,
) -> Expr<'a> {
    cpu.apply(op, &[scaled(cpu, value, cpu.literal(point) as i32)], width)
}

/// The product is never subnormal, so only the conversion rounds.
pub(super) fn from_fixed<'a>(
    cpu: &Cpu<'a>,
    op: Op,
    value: Expr<'a>,
    point: Expr<'a>,
    width: u32,
) -> Expr<'a> {
    scaled(cpu, cpu.apply(op, &[value], width), -(cpu.literal(point) as i32))
}
