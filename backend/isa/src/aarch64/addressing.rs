//! The forms of AArch64's loads and stores that only other compilers use. The size is that of the
//! access, or of half of a pair.
//!
//! A suffix `u` marks an offset that is not scaled, and `any` an index with any extension.

use super::fields::*;
use super::memory::{load_pair, store_pair};
use crate::field::{Field, index_in};
use crate::row::{Row, fixed, join, row_count, rows};
use lockstep_ir::mir::Behaviour::{Load, Store};
use lockstep_ir::mir::OperandKind::{Imm, Named};
use lockstep_ir::mir::Width::Fixed;
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GENERAL: &[u32] = &[8, 16, 32, 64];
const FLOATS: &[u32] = &[8, 16, 32, 64, 128];
/// The other floats have rows that can be selected.
const SMALL_FLOATS: &[u32] = &[8, 16];

/// Twelve bits, in units of the access.
const SCALED: Field = Field::number(
    Imm(Fixed(64), |cpu, it| (it & !(0xfff * u64::from(bytes(cpu)))).equals(0)),
    10,
    12,
)
.encoded(|offset, inst| offset as u32 / (inst.size / 8))
.decoded(|units, inst| Some((units * (inst.size / 8)).into()));

/// An odd one also counts in units of the access.
const INDEXINGS: [&str; 8] = ["uxtw", "uxtw", "sxtw", "sxtw", "lsl", "lsl", "sxtx", "sxtx"];
const INDEXING_CODES: [u32; 8] = [4, 5, 12, 13, 6, 7, 14, 15];
const INDEXING: Field = Field::number(Named(&INDEXINGS), 12, 4)
    .encoded(|how, _| INDEXING_CODES[how as usize])
    .decoded(|bits, _| index_in(&INDEXING_CODES, bits))
    .printed(|how, inst| match (INDEXINGS[how as usize], how % 2) {
        ("lsl", 0) => String::new(),
        (name, 0) => format!(", {name}"),
        (name, _) => format!(", {name} #{}", (inst.size / 8).ilog2()),
    });
/// The third field of a row whose fourth is [`INDEXING`].
const INDEX: Field =
    XM.printed(|number, inst| register_name(number, if inst.values[3] < 4 { 32 } else { 64 }));

const SIGNED_LETTER: Field = BY_SIZE
    .printed(|_, inst| format!("s{}", if inst.size == 32 { 'w' } else { letter(inst.size) }));

/// What a prefetch is for, and into which cache. Higher numbers are other instructions.
const PURPOSE: Field = Field::number(Imm(Fixed(8), |_, it| it.ult(24)), 0, 5);

const fn access(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, access_size)
}

macro_rules! loads {
    ($name:literal $bits:literal $sizes:expr, $t:ident $letter:ident $extend:expr) => {
        rows! { cpu;
            $name + "u" (t: $t; n: BASE, i: STEP, _size: $letter) access($bits, $sizes, "ldur{size} {t}, [{n}, #{i}]").is(Load) => $extend(load(cpu, n + i), $t.width(cpu.size()));
            $name + "any" (t: $t; n: XN_SP, m: INDEX, how: INDEXING, _size: $letter) access($bits | 0x20_0800, $sizes, "ldr{size} {t}, [{n}, {m}{how}]").is(Load) => $extend(load(cpu, n + index(cpu, m, how)), $t.width(cpu.size()));
        }
    };
}

macro_rules! stores {
    ($name:literal $bits:literal $sizes:expr, $t:ident $letter:ident) => {
        rows! { cpu;
            $name + "u" (; t: $t, n: BASE, i: STEP, _size: $letter) access($bits, $sizes, "stur{size} {t}, [{n}, #{i}]").is(Store) => cpu.store(n + i, t, 1);
            $name + "any" (; t: $t, n: XN_SP, m: INDEX, how: INDEXING, _size: $letter) access($bits | 0x20_0800, $sizes, "str{size} {t}, [{n}, {m}{how}]").is(Store) => cpu.store(n + index(cpu, m, how), t, 1);
        }
    };
}

const OTHERS: &[Row] = rows! { cpu;
    "FLDR" (t: FD; n: BASE, i: SCALED) access(0x3d40_0000, SMALL_FLOATS, "ldr {t}, [{n}, #{i}]").is(Load) => load(cpu, n + i);
    "FLDRpre" (t: FD, moved: XN_SP; n: XN.tied(1), i: STEP) access(0x3c40_0c00, SMALL_FLOATS, "ldr {t}, [{n}, #{i}]!").is(Load) => (load(cpu, n + i), n + i);
    "FLDRpost" (t: FD, moved: XN_SP; n: XN.tied(1), i: STEP) access(0x3c40_0400, SMALL_FLOATS, "ldr {t}, [{n}], #{i}").is(Load) => (load(cpu, n), n + i);
    "FSTR" (; t: FD, n: BASE, i: SCALED) access(0x3d00_0000, SMALL_FLOATS, "str {t}, [{n}, #{i}]").is(Store) => cpu.store(n + i, t, 1);
    "FSTRpre" (moved: XN_SP; t: FD, n: XN.tied(0), i: STEP) access(0x3c00_0c00, SMALL_FLOATS, "str {t}, [{n}, #{i}]!").is(Store) => (cpu.store(n + i, t, 1), n + i);
    "FSTRpost" (moved: XN_SP; t: FD, n: XN.tied(0), i: STEP) access(0x3c00_0400, SMALL_FLOATS, "str {t}, [{n}], #{i}").is(Store) => (cpu.store(n, t, 1), n + i);
    "LDRliteral" (t: RD; at: target::<19>(5)) fixed(0x1800_0000, "ldr {t}, {at}").shaped(&[32, 64], literal_size).is(Load) => load(cpu, at);
    "LDRSWliteral" (t: XD; at: target::<19>(5)) fixed(0x9800_0000, "ldrsw {t}, {at}").is(Load) => cpu.load(at, 4, 1).resize_signed(64);
    "FLDRliteral" (t: FD; at: target::<19>(5)) fixed(0x1c00_0000, "ldr {t}, {at}").shaped(&[32, 64, 128], literal_size).is(Load) => load(cpu, at);
    "PRFM" (; _why: PURPOSE, _n: BASE, _i: SCALED) access(0x3980_0000, &[64], "prfm #{why}, [{n}, #{i}]") => ();
    "PRFMu" (; _why: PURPOSE, _n: BASE, _i: STEP) access(0x3880_0000, &[64], "prfum #{why}, [{n}, #{i}]") => ();
    "PRFMany" (; _why: PURPOSE, _n: XN_SP, _m: INDEX, _how: INDEXING) access(0x38a0_0800, &[64], "prfm #{why}, [{n}, {m}{how}]") => ();
};

/// Where a literal load or a pair of floats has its size.
pub(super) fn literal_size(size: u32) -> u32 {
    (size / 64) << 30
}

const fn general_pair(bits: u32, text: &'static str) -> Row {
    fixed(bits, text).shaped(&[32, 64], |size| (size / 64) << 31)
}

const fn float_pair(bits: u32, text: &'static str) -> Row {
    fixed(bits | 1 << 26, text).shaped(&[32, 64, 128], literal_size)
}

const fn word_pair(bits: u32, text: &'static str) -> Row {
    fixed(bits, text).shaped(&[32], |_| 0)
}

/// The pairs that move their base, and those that hint that the data will not be used again.
macro_rules! pairs {
    ($prefix:literal $pair:ident $t:ident) => {
        rows! { cpu;
            $prefix + "LDPpre" (t: $t, u: $t.at(10), moved: XN_SP; n: XN.tied(2), i: PAIR_OFFSET) $pair(0x29c0_0000, "ldp {t}, {u}, [{n}, #{i}]!").is(Load) => (load_pair(cpu, n, i, bytes(cpu)), n + i);
            $prefix + "LDPpost" (t: $t, u: $t.at(10), moved: XN_SP; n: XN.tied(2), i: PAIR_OFFSET) $pair(0x28c0_0000, "ldp {t}, {u}, [{n}], #{i}").is(Load) => (load_pair(cpu, n, cpu.number(64, 0), bytes(cpu)), n + i);
            $prefix + "LDNP" (t: $t, u: $t.at(10); n: BASE, i: PAIR_OFFSET) $pair(0x2840_0000, "ldnp {t}, {u}, [{n}, #{i}]").is(Load) => load_pair(cpu, n, i, bytes(cpu));
            $prefix + "STPpre" (moved: XN_SP; t: $t, u: $t.at(10), n: XN.tied(0), i: PAIR_OFFSET) $pair(0x2980_0000, "stp {t}, {u}, [{n}, #{i}]!").is(Store) => (store_pair(cpu, n, i, t, u), n + i);
            $prefix + "STPpost" (moved: XN_SP; t: $t, u: $t.at(10), n: XN.tied(0), i: PAIR_OFFSET) $pair(0x2880_0000, "stp {t}, {u}, [{n}], #{i}").is(Store) => (store_pair(cpu, n, cpu.number(64, 0), t, u), n + i);
            $prefix + "STNP" (; t: $t, u: $t.at(10), n: BASE, i: PAIR_OFFSET) $pair(0x2800_0000, "stnp {t}, {u}, [{n}, #{i}]").is(Store) => store_pair(cpu, n, i, t, u);
        }
    };
}

const SIGNED_PAIRS: &[Row] = rows! { cpu;
    "LDPSW" (t: XD, u: XA; n: BASE, i: PAIR_OFFSET) word_pair(0x6940_0000, "ldpsw {t}, {u}, [{n}, #{i}]").is(Load) => load_words(cpu, n, i);
    "LDPSWpre" (t: XD, u: XA, moved: XN_SP; n: XN.tied(2), i: PAIR_OFFSET) word_pair(0x69c0_0000, "ldpsw {t}, {u}, [{n}, #{i}]!").is(Load) => (load_words(cpu, n, i), n + i);
    "LDPSWpost" (t: XD, u: XA, moved: XN_SP; n: XN.tied(2), i: PAIR_OFFSET) word_pair(0x68c0_0000, "ldpsw {t}, {u}, [{n}], #{i}").is(Load) => (load_words(cpu, n, cpu.number(64, 0)), n + i);
};

const GROUPS: &[&[Row]] = &[
    loads!("LDR" 0x3840_0000 GENERAL, RD ACCESS_LETTER Expr::resize),
    loads!("LDRSw" 0x38c0_0000 &[8, 16], WD SIGNED_LETTER Expr::resize_signed),
    loads!("LDRSx" 0x3880_0000 &[8, 16, 32], XD SIGNED_LETTER Expr::resize_signed),
    loads!("FLDR" 0x3c40_0000 FLOATS, FD BY_SIZE Expr::resize),
    stores!("STR" 0x3800_0000 GENERAL, RD ACCESS_LETTER),
    stores!("FSTR" 0x3c00_0000 FLOATS, FD BY_SIZE),
    OTHERS,
    pairs!("" general_pair RD),
    pairs!("F" float_pair FD),
    SIGNED_PAIRS,
];

fn bytes(cpu: &Cpu<'_>) -> u32 {
    cpu.size() / 8
}

pub(super) fn load<'a>(cpu: &Cpu<'a>, address: Expr<'a>) -> Expr<'a> {
    cpu.load(address, bytes(cpu), 1)
}

fn index<'a>(cpu: &Cpu<'a>, value: Expr<'a>, how: Expr<'a>) -> Expr<'a> {
    let how = cpu.literal(how);
    let whole = match INDEXINGS[how as usize] {
        "uxtw" => value.resize(32).resize(64),
        "sxtw" => value.resize(32).resize_signed(64),
        _ => value,
    };
    whole << u64::from(how % 2 * bytes(cpu).ilog2())
}

fn load_words<'a>(cpu: &Cpu<'a>, base: Expr<'a>, offset: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let (first, second) = load_pair(cpu, base, offset, 4);
    (first.resize_signed(64), second.resize_signed(64))
}
