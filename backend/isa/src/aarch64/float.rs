//! AArch64's instructions on float and vector registers, with rounding to nearest.
//!
//! A suffix `w` or `x` tells the width of a conversion's integer. A move is `in` to a float register
//! or `out` of one, and may take the `low` or the `high` half of a whole vector.

use super::fields::*;
use super::integer::{holds, satisfying};
use crate::field::{Field, pooled};
use crate::meaning::float;
use crate::row::{Encoding, PSEUDO, Row, by_size, fixed, join, row_count, rows};
use lockstep_ir::Op::{self, *};
use lockstep_ir::mir::Behaviour::Constant;
use lockstep_ir::mir::OperandKind::Imm;
use lockstep_ir::mir::Width::{Fixed, Size};
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[MOVES, ARITHMETIC_ROWS, CONVERSIONS, CONDITIONAL, VECTORS];

/// An instruction with a bit for single or double precision.
pub(super) const fn typed(bits: u32, text: &'static str) -> Row {
    by_size([bits, bits | 1 << 22], text)
}

/// A move between the two kinds of register, which gives its size twice.
const fn crossing(bits: u32) -> Row {
    by_size([bits, bits | 1 << 31 | 1 << 22], "fmov {d}, {n}")
}

const ONLY_ZERO: Field = Field::unwritten(Imm(Fixed(128), |_, value| value.equals(0)));

const MOVES: &[Row] = rows! { cpu;
    "FMOVi" (d: FD; value: ANY) PSEUDO.is(Constant) => value;
    "FPOOL" (d: FD; value: pooled(Size)) PSEUDO.is(Constant) => value;
    "FPOOLQ" (d: QD; value: pooled(Fixed(128))) PSEUDO.is(Constant) => value;
    "FZEROQ" (d: VD; value: ONLY_ZERO) fixed(0x6f00_e400, "movi {d}.2d, #0").is(Constant) => value;
    "FMOVin" (d: FD; n: RN) crossing(0x1e27_0000) => n;
    "FMOVout" (d: RD; n: FN) crossing(0x1e26_0000) => n;
    "FMOVinlow" (d: QD.printed(DD.print); n: XN) fixed(0x9e67_0000, "fmov {d}, {n}") => n.resize(128);
    "FMOVinhigh" (d: VD; old: VD.tied(0), n: XN) fixed(0x9eaf_0000, "fmov {d}.d[1], {n}") => n.above(old.resize(64));
    "FEXTQ" (d: QD.printed(FD.print); n: FN) typed(0x1e20_4000, "fmov {d}, {n}").clearing_high_half() => n.resize(128);
    "FEXTD" (d: DD.printed(SD.print); n: SD.at(5)) fixed(0x1e20_4000, "fmov {d}, {n}").clearing_high_half() => n.resize(64);
    "FLOWQ" (d: FD; n: QD) Row::new(Encoding::Alias) => n.resize(cpu.size());
    "FLOWD" (d: SD; n: DD) Row::new(Encoding::Alias) => n.resize(32);
    "FMOVoutlow" (d: XD; n: VN.printed(DD.print)) fixed(0x9e66_0000, "fmov {d}, {n}") => n.extract(0, 64);
    "FMOVouthigh" (d: XD; n: VN) fixed(0x9eae_0000, "fmov {d}, {n}.d[1]") => n.extract(64, 64);
};

const ARITHMETIC_ROWS: &[Row] = rows! { cpu;
    "FADD" (d: FD; n: FN, m: FM) typed(0x1e20_2800, "fadd {d}, {n}, {m}").commutes() => float(cpu, FAdd, &[n, m]);
    "FSUB" (d: FD; n: FN, m: FM) typed(0x1e20_3800, "fsub {d}, {n}, {m}") => float(cpu, FSub, &[n, m]);
    "FMUL" (d: FD; n: FN, m: FM) typed(0x1e20_0800, "fmul {d}, {n}, {m}").commutes() => float(cpu, FMul, &[n, m]);
    "FDIV" (d: FD; n: FN, m: FM) typed(0x1e20_1800, "fdiv {d}, {n}, {m}") => float(cpu, FDiv, &[n, m]);
    "FMAX" (d: FD; n: FN, m: FM) typed(0x1e20_4800, "fmax {d}, {n}, {m}").commutes() => float(cpu, Maximum, &[n, m]);
    "FMIN" (d: FD; n: FN, m: FM) typed(0x1e20_5800, "fmin {d}, {n}, {m}").commutes() => float(cpu, Minimum, &[n, m]);
    "FMAXNM" (d: FD; n: FN, m: FM) typed(0x1e20_6800, "fmaxnm {d}, {n}, {m}").commutes() => number_of(cpu, MaximumNum, n, m);
    "FMINNM" (d: FD; n: FN, m: FM) typed(0x1e20_7800, "fminnm {d}, {n}, {m}").commutes() => number_of(cpu, MinimumNum, n, m);
    "FMADD" (d: FD; n: FN, m: FM, a: FA) typed(0x1f00_0000, "fmadd {d}, {n}, {m}, {a}") => float(cpu, Fma, &[n, m, a]);
    "FMSUB" (d: FD; n: FN, m: FM, a: FA) typed(0x1f00_8000, "fmsub {d}, {n}, {m}, {a}") => float(cpu, Fma, &[negated(cpu, n), m, a]);
    "FNMADD" (d: FD; n: FN, m: FM, a: FA) typed(0x1f20_0000, "fnmadd {d}, {n}, {m}, {a}") => float(cpu, Fma, &[negated(cpu, n), m, negated(cpu, a)]);
    "FNMSUB" (d: FD; n: FN, m: FM, a: FA) typed(0x1f20_8000, "fnmsub {d}, {n}, {m}, {a}") => float(cpu, Fma, &[n, m, negated(cpu, a)]);
    "FABS" (d: FD; n: FN) typed(0x1e20_c000, "fabs {d}, {n}") => float(cpu, FAbs, &[n]);
    "FNEG" (d: FD; n: FN) typed(0x1e21_4000, "fneg {d}, {n}") => float(cpu, FNeg, &[n]);
    "FSQRT" (d: FD; n: FN) typed(0x1e21_c000, "fsqrt {d}, {n}") => float(cpu, Sqrt, &[n]);
    "FRINTN" (d: FD; n: FN) typed(0x1e24_4000, "frintn {d}, {n}") => float(cpu, RoundEven, &[n]);
    "FRINTP" (d: FD; n: FN) typed(0x1e24_c000, "frintp {d}, {n}") => float(cpu, Ceil, &[n]);
    "FRINTM" (d: FD; n: FN) typed(0x1e25_4000, "frintm {d}, {n}") => float(cpu, Floor, &[n]);
    "FRINTZ" (d: FD; n: FN) typed(0x1e25_c000, "frintz {d}, {n}") => float(cpu, FTrunc, &[n]);
    "FRINTA" (d: FD; n: FN) typed(0x1e26_4000, "frinta {d}, {n}") => float(cpu, Round, &[n]);
    "FRINTX" (d: FD; n: FN) typed(0x1e27_4000, "frintx {d}, {n}") => float(cpu, Rint, &[n]);
    "FRINTI" (d: FD; n: FN) typed(0x1e27_c000, "frinti {d}, {n}") => float(cpu, NearbyInt, &[n]);
};

const CONVERSIONS: &[Row] = rows! { cpu;
    "FCVTD" (d: DD; n: SD.at(5)) fixed(0x1e22_c000, "fcvt {d}, {n}") => cpu.apply(FPExt, &[n], 64);
    "FCVTS" (d: SD; n: DD.at(5)) fixed(0x1e62_4000, "fcvt {d}, {n}") => cpu.apply(FPTrunc, &[n], 32);
    "FCVTZSw" (d: WD; n: FN) typed(0x1e38_0000, "fcvtzs {d}, {n}") => cpu.apply(FPToSISat, &[n], 32);
    "FCVTZSx" (d: XD; n: FN) typed(0x9e38_0000, "fcvtzs {d}, {n}") => cpu.apply(FPToSISat, &[n], 64);
    "FCVTZUw" (d: WD; n: FN) typed(0x1e39_0000, "fcvtzu {d}, {n}") => cpu.apply(FPToUISat, &[n], 32);
    "FCVTZUx" (d: XD; n: FN) typed(0x9e39_0000, "fcvtzu {d}, {n}") => cpu.apply(FPToUISat, &[n], 64);
    "SCVTFw" (d: FD; n: WN) typed(0x1e22_0000, "scvtf {d}, {n}") => cpu.apply(SIToFP, &[n], cpu.size());
    "SCVTFx" (d: FD; n: XN) typed(0x9e22_0000, "scvtf {d}, {n}") => cpu.apply(SIToFP, &[n], cpu.size());
    "UCVTFw" (d: FD; n: WN) typed(0x1e23_0000, "ucvtf {d}, {n}") => cpu.apply(UIToFP, &[n], cpu.size());
    "UCVTFx" (d: FD; n: XN) typed(0x9e23_0000, "ucvtf {d}, {n}") => cpu.apply(UIToFP, &[n], cpu.size());
};

const CONDITIONAL: &[Row] = rows! { cpu;
    "FCMP" (f: NZCV; n: FN, m: FM) typed(0x1e20_2000, "fcmp {n}, {m}") => compare(cpu, n, m);
    "FCMPZ" (f: NZCV; n: FN) typed(0x1e20_2008, "fcmp {n}, #0.0") => compare(cpu, n, cpu.number(cpu.size(), 0));
    "FCCMP" (out: NZCV; n: FN, m: FM, other: FALLBACK, c: CONDITION, f: NZCV) typed(0x1e20_0400, "fccmp {n}, {m}, #{other}, {c}") => holds(c, f).choose(compare(cpu, n, m), satisfying(cpu, other));
    "FCSEL" (d: FD; n: FN, m: FM, c: CONDITION, f: NZCV) typed(0x1e20_0c00, "fcsel {d}, {n}, {m}, {c}") => holds(c, f).choose(n, m);
};

const VECTORS: &[Row] = rows! { cpu;
    "DUP" (d: VD; n: XN) fixed(0x4e08_0c00, "dup {d}.2d, {n}") => n.above(n);
    "BSL" (d: VD; mask: VD.tied(0), n: VN, m: VM) fixed(0x6e60_1c00, "bsl {d}.16b, {n}.16b, {m}.16b") => mask & n | !mask & m;
    "TBL" (d: VD; n: LOOKUP_TABLE, m: VM) fixed(0x4e00_0000, "tbl {d}.16b, {n}, {m}.16b") => float(cpu, TableLookup, &[cpu.number(128, 0), n, m]);
    "TBX" (d: VD; old: VD.tied(0), n: LOOKUP_TABLE, m: VM) fixed(0x4e00_1000, "tbx {d}.16b, {n}, {m}.16b") => float(cpu, TableLookup, &[old, n, m]);
};

pub(super) const ALLOCATED: &[Row] = rows! { cpu;
    "FMOV" (d: FD; n: FN) typed(0x1e20_4000, "fmov {d}, {n}") => n;
    "FMOVQ" (d: VD; n: twice(VN)) fixed(0x4ea0_1c00, "mov {d}.16b, {n}.16b") => n;
};

/// A compare with an `E` differs only in the exception flags, which are not modelled.
pub(super) const FOREIGN: &[Row] = rows! { cpu;
    "FNMUL" (d: FD; n: FN, m: FM) typed(0x1e20_8800, "fnmul {d}, {n}, {m}") => negated(cpu, float(cpu, FMul, &[n, m]));
    "FCMPE" (f: NZCV; n: FN, m: FM) typed(0x1e20_2010, "fcmpe {n}, {m}") => compare(cpu, n, m);
    "FCMPEZ" (f: NZCV; n: FN) typed(0x1e20_2018, "fcmpe {n}, #0.0") => compare(cpu, n, cpu.number(cpu.size(), 0));
    "FCCMPf" (out: NZCV; n: FN, m: FM, other: ANY_FLAGS, c: CONDITION, f: NZCV) typed(0x1e20_0400, "fccmp {n}, {m}, #{other}, {c}") => holds(c, f).choose(compare(cpu, n, m), other.resize(4));
    "FCCMPEf" (out: NZCV; n: FN, m: FM, other: ANY_FLAGS, c: CONDITION, f: NZCV) typed(0x1e20_0410, "fccmpe {n}, {m}, #{other}, {c}") => holds(c, f).choose(compare(cpu, n, m), other.resize(4));
};

pub(super) fn negated<'a>(cpu: &Cpu<'a>, value: Expr<'a>) -> Expr<'a> {
    float(cpu, FNeg, &[value])
}

/// The extremum that ignores a quiet NaN, but not a signalling one.
pub(super) fn number_of<'a>(cpu: &Cpu<'a>, op: Op, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let signals = |value| cpu.apply(IsFpClass, &[value, cpu.number(10, 1)], 1);
    let either = |value| signals(a).choose(a, signals(b).choose(b, value));
    float(cpu, op, &[either(a), either(b)])
}

fn compare<'a>(cpu: &Cpu<'a>, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let [equal, less, unordered] =
        [1, 4, 8].map(|it| cpu.apply(FCmp, &[a, b, cpu.number(4, it)], 1));
    less.above(equal).above(!less).above(unordered)
}
