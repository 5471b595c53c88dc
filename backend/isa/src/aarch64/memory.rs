//! AArch64's loads and stores. Those of float registers start with `F`.

use super::fields::*;
use super::integer::{extended, sized};
use crate::row::{Row, by_size, fixed, join, row_count, rows};
use lockstep_ir::mir::Behaviour::{Load, Store};
use lockstep_ir::mir::Register::General;
use lockstep_ir::mir::{Cpu, Expr};

#[expect(clippy::large_const_arrays, reason = "it is only joined into a static")]
pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

/// A load in each addressing mode. `$bits` are its patterns at sizes 32 and 64.
macro_rules! loads {
    ($name:literal $text:literal $bits:expr, $t:ident, $bytes:literal, $extend:ident) => {
        rows! { cpu;
            $name (t: $t; n: BASE, i: offset::<$bytes>()) access($bits, 0, concat!($text, " {t}, [{n}, #{i}]")).is(Load) => $extend(cpu, cpu.load(n + i, $bytes, 1));
            $name + "r" (t: $t; n: XN_SP, m: XM, by: shift::<$bytes>()) access($bits, 0x20_6800, concat!($text, " {t}, [{n}, {m}{by}]")).is(Load) => $extend(cpu, cpu.load(n + (m << by), $bytes, 1));
            $name + "x" (t: $t; n: XN_SP, m: WM, how: WORD_EXTENSION, by: scale::<$bytes>()) access($bits, 0x20_0800, concat!($text, " {t}, [{n}, {m}, {how}{by}]")).is(Load) => $extend(cpu, cpu.load(n + extended(m, how, by), $bytes, 1));
            $name + "pre" (t: $t, moved: XN_SP; n: XN.tied(1), i: STEP) access($bits, 0xc00, concat!($text, " {t}, [{n}, #{i}]!")).is(Load) => ($extend(cpu, cpu.load(n + i, $bytes, 1)), n + i);
            $name + "post" (t: $t, moved: XN_SP; n: XN.tied(1), i: STEP) access($bits, 0x400, concat!($text, " {t}, [{n}], #{i}")).is(Load) => ($extend(cpu, cpu.load(n, $bytes, 1)), n + i);
        }
    };
}

/// A store in each addressing mode.
macro_rules! stores {
    ($name:literal $text:literal $bits:literal, $t:ident, $bytes:literal) => {
        rows! { cpu;
            $name (; t: $t, n: BASE, i: offset::<$bytes>()) access([$bits; 2], 0, concat!($text, " {t}, [{n}, #{i}]")).is(Store) => cpu.store(n + i, t.resize(8 * $bytes), 1);
            $name + "r" (; t: $t, n: XN_SP, m: XM, by: shift::<$bytes>()) access([$bits; 2], 0x20_6800, concat!($text, " {t}, [{n}, {m}{by}]")).is(Store) => cpu.store(n + (m << by), t.resize(8 * $bytes), 1);
            $name + "x" (; t: $t, n: XN_SP, m: WM, how: WORD_EXTENSION, by: scale::<$bytes>()) access([$bits; 2], 0x20_0800, concat!($text, " {t}, [{n}, {m}, {how}{by}]")).is(Store) => cpu.store(n + extended(m, how, by), t.resize(8 * $bytes), 1);
            $name + "pre" (moved: XN_SP; t: $t, n: XN.tied(0), i: STEP) access([$bits; 2], 0xc00, concat!($text, " {t}, [{n}, #{i}]!")).is(Store) => (cpu.store(n + i, t.resize(8 * $bytes), 1), n + i);
            $name + "post" (moved: XN_SP; t: $t, n: XN.tied(0), i: STEP) access([$bits; 2], 0x400, concat!($text, " {t}, [{n}], #{i}")).is(Store) => (cpu.store(n, t.resize(8 * $bytes), 1), n + i);
        }
    };
}

const fn access([narrow, wide]: [u32; 2], mode: u32, text: &'static str) -> Row {
    by_size([narrow | mode, wide | mode], text)
}

const PAIRS: &[Row] = rows! { cpu;
    "LDP" (t: RD, u: RA; n: BASE, i: PAIR_OFFSET) sized(0x2940_0000, "ldp {t}, {u}, [{n}, #{i}]").is(Load) => load_pair(cpu, n, i, cpu.size() / 8);
    "STP" (; t: RD, u: RA, n: BASE, i: PAIR_OFFSET) sized(0x2900_0000, "stp {t}, {u}, [{n}, #{i}]").is(Store) => store_pair(cpu, n, i, t, u);
    "FLDP" (t: FD, u: FA; n: BASE, i: PAIR_OFFSET) access([0x2d40_0000, 0x6d40_0000], 0, "ldp {t}, {u}, [{n}, #{i}]").is(Load) => load_pair(cpu, n, i, cpu.size() / 8);
    "FSTP" (; t: FD, u: FA, n: BASE, i: PAIR_OFFSET) access([0x2d00_0000, 0x6d00_0000], 0, "stp {t}, {u}, [{n}, #{i}]").is(Store) => store_pair(cpu, n, i, t, u);
    "FLDPQ" (t: QD, u: QD.at(10); n: BASE, i: VECTOR_PAIR_OFFSET) fixed(0xad40_0000, "ldp {t}, {u}, [{n}, #{i}]").is(Load) => load_pair(cpu, n, i, 16);
    "FSTPQ" (; t: QD, u: QD.at(10), n: BASE, i: VECTOR_PAIR_OFFSET) fixed(0xad00_0000, "stp {t}, {u}, [{n}, #{i}]").is(Store) => store_pair(cpu, n, i, t, u);
};

const GROUPS: &[&[Row]] = &[
    PAIRS,
    loads!("LDRB" "ldrb" [0x3840_0000; 2], LOW, 1, unsigned),
    loads!("LDRH" "ldrh" [0x7840_0000; 2], LOW, 2, unsigned),
    loads!("LDRW" "ldr" [0xb840_0000; 2], LOW, 4, unsigned),
    loads!("LDRX" "ldr" [0xf840_0000; 2], XD, 8, unsigned),
    loads!("LDRSB" "ldrsb" [0x38c0_0000, 0x3880_0000], RD, 1, signed),
    loads!("LDRSH" "ldrsh" [0x78c0_0000, 0x7880_0000], RD, 2, signed),
    loads!("LDRSW" "ldrsw" [0xb880_0000; 2], XD, 4, signed),
    stores!("STRB" "strb" 0x3800_0000, LOW, 1),
    stores!("STRH" "strh" 0x7800_0000, LOW, 2),
    stores!("STRW" "str" 0xb800_0000, LOW, 4),
    stores!("STRX" "str" 0xf800_0000, XD, 8),
    loads!("FLDRS" "ldr" [0xbc40_0000; 2], SD, 4, whole),
    loads!("FLDRD" "ldr" [0xfc40_0000; 2], DD, 8, whole),
    loads!("FLDRQ" "ldr" [0x3cc0_0000; 2], QD, 16, whole),
    stores!("FSTRS" "str" 0xbc00_0000, SD, 4),
    stores!("FSTRD" "str" 0xfc00_0000, DD, 8),
    stores!("FSTRQ" "str" 0x3c80_0000, QD, 16),
];

pub(super) const ALLOCATED: &[Row] = rows! { cpu;
    "PUSH" (; t: XD, u: XA, i: PAIR_OFFSET) fixed(0xa980_03e0, "stp {t}, {u}, [sp, #{i}]!").is(Store) => store_pair(cpu, move_stack(cpu, i), i, t, u);
    "FPUSH" (; t: DD, u: DD.at(10), i: PAIR_OFFSET) fixed(0x6d80_03e0, "stp {t}, {u}, [sp, #{i}]!").is(Store) => store_pair(cpu, move_stack(cpu, i), i, t, u);
    "POP" (t: XD, u: XA; i: PAIR_OFFSET) fixed(0xa8c0_03e0, "ldp {t}, {u}, [sp], #{i}").is(Load) => load_pair(cpu, move_stack(cpu, i), cpu.number(64, 0), 8);
    "FPOP" (t: DD, u: DD.at(10); i: PAIR_OFFSET) fixed(0x6cc0_03e0, "ldp {t}, {u}, [sp], #{i}").is(Load) => load_pair(cpu, move_stack(cpu, i), cpu.number(64, 0), 8);
};

/// Gives where the stack pointer was.
fn move_stack<'a>(cpu: &Cpu<'a>, step: Expr<'a>) -> Expr<'a> {
    let before = cpu.read(General(SP));
    cpu.write(General(SP), before + step);
    before
}

fn unsigned<'a>(cpu: &Cpu<'a>, loaded: Expr<'a>) -> Expr<'a> {
    loaded.resize(cpu.size())
}

fn signed<'a>(cpu: &Cpu<'a>, loaded: Expr<'a>) -> Expr<'a> {
    loaded.resize_signed(cpu.size())
}

fn whole<'a>(_: &Cpu<'a>, loaded: Expr<'a>) -> Expr<'a> {
    loaded
}

pub(super) fn load_pair<'a>(
    cpu: &Cpu<'a>,
    base: Expr<'a>,
    offset: Expr<'a>,
    bytes: u32,
) -> (Expr<'a>, Expr<'a>) {
    (cpu.load(base + offset, bytes, 1), cpu.load(base + (offset + u64::from(bytes)), bytes, 1))
}

pub(super) fn store_pair<'a>(
    cpu: &Cpu<'a>,
    base: Expr<'a>,
    offset: Expr<'a>,
    first: Expr<'a>,
    second: Expr<'a>,
) {
    cpu.store(base + offset, first, 1);
    cpu.store(base + (offset + u64::from(first.width() / 8)), second, 1);
}
