//! AArch64's common short sequence compression: counts and extrema on general registers.

use super::fields::*;
use super::integer::sized;
use crate::field::{Field, with_sign};
use crate::meaning::{binary, signed, unary, unsigned};
use crate::row::{Row, rows};
use lockstep_ir::Op::*;
use lockstep_ir::mir::OperandKind::Imm;
use lockstep_ir::mir::Width::Size;

const UNSIGNED_BYTE: Field = Field::number(Imm(Size, unsigned::<8>), 10, 8);
const SIGNED_BYTE: Field = Field::number(Imm(Size, signed::<8>), 10, 8)
    .encoded(|value, _| value as u32 & 0xff)
    .decoded(|bits, _| Some(with_sign(bits, 8)));

pub(super) const ROWS: &[Row] = rows! { cpu;
    "ABS" (d: RD; n: RN) sized(0x5ac0_2000, "abs {d}, {n}") => unary(cpu, Abs, n);
    "CNT" (d: RD; n: RN) sized(0x5ac0_1c00, "cnt {d}, {n}") => unary(cpu, Ctpop, n);
    "CTZ" (d: RD; n: RN) sized(0x5ac0_1800, "ctz {d}, {n}") => unary(cpu, Cttz, n);
    "SMAX" (d: RD; n: RN, m: RM) sized(0x1ac0_6000, "smax {d}, {n}, {m}") => binary(cpu, SMax, n, m);
    "UMAX" (d: RD; n: RN, m: RM) sized(0x1ac0_6400, "umax {d}, {n}, {m}") => binary(cpu, UMax, n, m);
    "SMIN" (d: RD; n: RN, m: RM) sized(0x1ac0_6800, "smin {d}, {n}, {m}") => binary(cpu, SMin, n, m);
    "UMIN" (d: RD; n: RN, m: RM) sized(0x1ac0_6c00, "umin {d}, {n}, {m}") => binary(cpu, UMin, n, m);
    "SMAXi" (d: RD; n: RN, i: SIGNED_BYTE) sized(0x11c0_0000, "smax {d}, {n}, #{i}") => binary(cpu, SMax, n, i);
    "UMAXi" (d: RD; n: RN, i: UNSIGNED_BYTE) sized(0x11c4_0000, "umax {d}, {n}, #{i}") => binary(cpu, UMax, n, i);
    "SMINi" (d: RD; n: RN, i: SIGNED_BYTE) sized(0x11c8_0000, "smin {d}, {n}, #{i}") => binary(cpu, SMin, n, i);
    "UMINi" (d: RD; n: RN, i: UNSIGNED_BYTE) sized(0x11cc_0000, "umin {d}, {n}, #{i}") => binary(cpu, UMin, n, i);
};
