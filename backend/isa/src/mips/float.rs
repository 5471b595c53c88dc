//! MIPS32's float unit, with rounding to nearest. Our code names only even registers, and reaches
//! the high half of a double through its register, so it suits either size of register.

use super::fields::*;
use crate::field::{Field, OTHERWISE, pooled};
use crate::meaning::{any, float};
use crate::row::{PSEUDO, Row, by_size, fixed, rows};
use lockstep_ir::Op::*;
use lockstep_ir::mir::Behaviour::{Branch, Constant, Load, Store};
use lockstep_ir::mir::OperandKind::Imm;
use lockstep_ir::mir::Width::Size;
use lockstep_ir::mir::{Cpu, Expr};

/// An instruction that names single or double precision.
pub(super) const fn typed(function: u32, text: &'static str) -> Row {
    by_size([0x4600_0000 | function, 0x4620_0000 | function], text)
}

pub(super) const ROWS: &[Row] = rows! { cpu;
    "FLI" (d: FD; value: Field::unwritten(Imm(Size, any))) PSEUDO.is(Constant) => value;
    "FPOOL" (d: FD; value: pooled(Size)) PSEUDO.is(Constant) => value;
    "MTC1" (d: SINGLE.at(11); t: RT) fixed(0x4480_0000, "mtc1 {t}, {d}") => t;
    "MFC1" (t: RT; s: SINGLE.at(11)) fixed(0x4400_0000, "mfc1 {t}, {s}") => s;
    "MFLC1" (t: RT; s: DOUBLE.at(11)) fixed(0x4400_0000, "mfc1 {t}, {s}") => s.extract(0, 32);
    "MFHC1" (t: RT; s: DOUBLE.at(11)) fixed(0x4460_0000, "mfhc1 {t}, {s}") => s.extract(32, 32);
    "MTDC1" (d: DOUBLE; low: RT, high: RT) PSEUDO => high.above(low);
    "LWC1" (t: SINGLE.at(16); s: BASE, i: SIGNED) fixed(0xc400_0000, "lwc1 {t}, {i}({s})").is(Load) => cpu.load(s + i, 4, 4);
    "LDC1" (t: DOUBLE.at(16); s: BASE, i: SIGNED) fixed(0xd400_0000, "ldc1 {t}, {i}({s})").is(Load) => cpu.load(s + i, 8, 8);
    "SWC1" (; t: SINGLE.at(16), s: BASE, i: SIGNED) fixed(0xe400_0000, "swc1 {t}, {i}({s})").is(Store) => cpu.store(s + i, t, 4);
    "SDC1" (; t: DOUBLE.at(16), s: BASE, i: SIGNED) fixed(0xf400_0000, "sdc1 {t}, {i}({s})").is(Store) => cpu.store(s + i, t, 8);
    "FADD" (d: FD; s: FS, t: FT) typed(0, "add.{s|d} {d}, {s}, {t}").commutes() => float(cpu, FAdd, &[s, t]);
    "FSUB" (d: FD; s: FS, t: FT) typed(1, "sub.{s|d} {d}, {s}, {t}") => float(cpu, FSub, &[s, t]);
    "FMUL" (d: FD; s: FS, t: FT) typed(2, "mul.{s|d} {d}, {s}, {t}").commutes() => float(cpu, FMul, &[s, t]);
    "FDIV" (d: FD; s: FS, t: FT) typed(3, "div.{s|d} {d}, {s}, {t}") => float(cpu, FDiv, &[s, t]);
    "FSQRT" (d: FD; s: FS) typed(4, "sqrt.{s|d} {d}, {s}") => float(cpu, Sqrt, &[s]);
    "CVTD" (d: DOUBLE; s: SINGLE.at(11)) fixed(0x4600_0021, "cvt.d.s {d}, {s}") => cpu.apply(FPExt, &[s], 64);
    "CVTS" (d: SINGLE; s: DOUBLE.at(11)) fixed(0x4620_0020, "cvt.s.d {d}, {s}") => cpu.apply(FPTrunc, &[s], 32);
    "CVTW" (d: FD; s: SINGLE.at(11)) by_size([0x4680_0020, 0x4680_0021], "cvt.{s|d}.w {d}, {s}") => cpu.apply(SIToFP, &[s], cpu.size());
    "TRUNCW" (d: SINGLE; s: FS) typed(0x0d, "trunc.w.{s|d} {d}, {s}") => truncate(cpu, s);
    "FCMP" (f: FCC; s: FS, t: FT, c: COMPARISON) typed(0x30, "c.{c}.{s|d} {s}, {t}") => cpu.apply(FCmp, &[s, t, c], 1);
    "MOVcc" (d: RD; s: RS, old: RD.tied(0), c: SENSE, f: FCC) fixed(0x0000_0001, "mov{c} {d}, {s}, $fcc0") => f.equals(c.bit(0)).choose(s, old);
    "FMOVcc" (d: FD; s: FS, old: FD.tied(0), c: SENSE, f: FCC) typed(0x11, "mov{c}.{s|d} {d}, {s}, $fcc0") => f.equals(c.bit(0)).choose(s, old);
    "FMOVZ" (d: FD; s: FS, old: FD.tied(0), t: RT) typed(0x12, "movz.{s|d} {d}, {s}, {t}") => t.equals(0).choose(s, old);
    "FMOVN" (d: FD; s: FS, old: FD.tied(0), t: RT) typed(0x13, "movn.{s|d} {d}, {s}, {t}") => t.equals(0).choose(old, s);
    "BC1cc" (; c: SENSE, f: FCC, _to: TARGET, _other: OTHERWISE) fixed(0x4500_0000, "bc1{c} {to}").is(Branch) => cpu.branch_if(f.equals(c.bit(0)));
};

/// Sums of products round twice. Before the 2008 standard's mode, `neg` and `abs` are arithmetic,
/// and need not keep the bits of a NaN.
pub(super) const FOREIGN: &[Row] = rows! { cpu;
    "FABS" (d: FD; s: FS) typed(5, "abs.{s|d} {d}, {s}") => float(cpu, FAbs, &[s]).any_nan(FAbs, s);
    "FNEG" (d: FD; s: FS) typed(7, "neg.{s|d} {d}, {s}") => float(cpu, FNeg, &[s]).any_nan(FNeg, s);
    "FCMPE" (f: FCC; s: FS, t: FT, c: SIGNALLING_COMPARISON) typed(0x38, "c.{c}.{s|d} {s}, {t}") => cpu.apply(FCmp, &[s, t, c], 1);
    "FMADD" (d: FD; r: FR, s: FS, t: FT) extended(0x20, "madd.{s|d} {d}, {r}, {s}, {t}") => float(cpu, FAdd, &[float(cpu, FMul, &[s, t]), r]);
    "FMSUB" (d: FD; r: FR, s: FS, t: FT) extended(0x28, "msub.{s|d} {d}, {r}, {s}, {t}") => float(cpu, FSub, &[float(cpu, FMul, &[s, t]), r]);
    "FNMADD" (d: FD; r: FR, s: FS, t: FT) extended(0x30, "nmadd.{s|d} {d}, {r}, {s}, {t}") => float(cpu, FNeg, &[float(cpu, FAdd, &[float(cpu, FMul, &[s, t]), r])]);
    "FNMSUB" (d: FD; r: FR, s: FS, t: FT) extended(0x38, "nmsub.{s|d} {d}, {r}, {s}, {t}") => float(cpu, FNeg, &[float(cpu, FSub, &[float(cpu, FMul, &[s, t]), r])]);
    "FLOADr" (d: FD; s: RS, t: RT) extended(0, "l{w|d}xc1 {d}, {t}({s})").is(Load) => cpu.load(s + t, cpu.size() / 8, cpu.size() / 8);
    "FSTOREr" (; v: FS, s: RS, t: RT) extended(8, "s{w|d}xc1 {v}, {t}({s})").is(Store) => cpu.store(s + t, v, cpu.size() / 8);
};

/// An instruction of the float unit's second opcode, `COP1X`.
const fn extended(function: u32, text: &'static str) -> Row {
    by_size([0x4c00_0000 | function, 0x4c00_0001 | function], text)
}

/// What does not fit, at either end, gives the greatest number. So does a NaN.
fn truncate<'a>(cpu: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    let (whole, is_outside) = cpu.try_apply(FPToSI, &[value], 32);
    (!is_outside).choose(whole, 0x7fff_ffff)
}
