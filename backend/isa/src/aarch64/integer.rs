//! AArch64's instructions on general registers and the flags, with the conditional branches.

use super::fields::*;
use crate::field::{OTHERWISE, SLOT, SYMBOL};
use crate::meaning::{insert, low_mask, pick, rotate_right};
use crate::row::{Encoding, PSEUDO, Row, by_size, fixed, join, row_count, rows};
use lockstep_ir::mir::Behaviour::{Branch, Constant};
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[MOVES, ARITHMETIC_ROWS, LOGIC, BITS, FLAGS, CONDITIONAL];

/// An instruction whose highest bit gives its size.
pub(super) const fn sized(bits: u32, text: &'static str) -> Row {
    by_size([bits, bits | 1 << 31], text)
}

/// A bit-field instruction, which gives its size twice.
const fn bitfield(bits: u32, text: &'static str) -> Row {
    by_size([bits, bits | 1 << 31 | 1 << 22], text)
}

const MOVES: &[Row] = rows! { cpu;
    "MOVi" (d: RD; value: ANY) PSEUDO.is(Constant) => value;
    "ADDR" (d: XD; symbol: SYMBOL) PSEUDO => symbol;
    "FRAME" (d: XD; slot: SLOT) Row::new(Encoding::SlotAddress) => slot;
    "TRUNC" (d: WD; n: XN) Row::new(Encoding::Alias) => n.resize(32);
    "ANYEXT" (d: XD; n: WN) Row::new(Encoding::Alias) => cpu.arbitrary(32).above(n);
    "UXTW" (d: XD.printed(WD.print); m: WM) fixed(0x2a00_03e0, "mov {d}, {m}").clearing_high_half() => m.resize(64);
    "SXTW" (d: XD; n: WN) fixed(0x9340_7c00, "sxtw {d}, {n}") => n.resize_signed(64);
    "MRS" (d: XD; flags: NZCV) fixed(0xd53b_4200, "mrs {d}, nzcv") => flags.resize(64) << 28;
    "MSR" (flags: NZCV; n: XD) fixed(0xd51b_4200, "msr nzcv, {n}") => n.extract(28, 4);
};

const ARITHMETIC_ROWS: &[Row] = rows! { cpu;
    "ADD" (d: RD; n: RN, m: RM) sized(0x0b00_0000, "add {d}, {n}, {m}").commutes().immediate("ADDi") => n + m;
    "ADDi" (d: RD_SP; n: RN_BASE, i: ARITHMETIC) sized(0x1100_0000, "add {d}, {n}, #{i}") => n + i;
    "ADDs" (d: RD; n: RN, m: RM, how: SHIFT, by: AMOUNT) sized(0x0b00_0000, "add {d}, {n}, {m}, {how} #{by}") => n + shifted(m, how, by);
    "ADDx" (d: RD_SP; n: RN_SP, m: WM, how: EXTENSION, by: EXTENSION_AMOUNT) sized(0x0b20_0000, "add {d}, {n}, {m}, {how} #{by}") => n + extended(m, how, by);
    "SUB" (d: RD; n: RN, m: RM) sized(0x4b00_0000, "sub {d}, {n}, {m}") => n - m;
    "SUBs" (d: RD; n: RN, m: RM, how: SHIFT, by: AMOUNT) sized(0x4b00_0000, "sub {d}, {n}, {m}, {how} #{by}") => n - shifted(m, how, by);
    "SUBx" (d: RD_SP; n: RN_SP, m: WM, how: EXTENSION, by: EXTENSION_AMOUNT) sized(0x4b20_0000, "sub {d}, {n}, {m}, {how} #{by}") => n - extended(m, how, by);
    "MUL" (d: RD; n: RN, m: RM) sized(0x1b00_7c00, "mul {d}, {n}, {m}").commutes() => n * m;
    "MADD" (d: RD; n: RN, m: RM, a: RA) sized(0x1b00_0000, "madd {d}, {n}, {m}, {a}").commutes() => a + n * m;
    "MSUB" (d: RD; n: RN, m: RM, a: RA) sized(0x1b00_8000, "msub {d}, {n}, {m}, {a}").commutes() => a - n * m;
    "UMADDL" (d: XD; n: WN, m: WM, a: XA) fixed(0x9ba0_0000, "umaddl {d}, {n}, {m}, {a}").commutes() => a + n.resize(64) * m.resize(64);
    "UMSUBL" (d: XD; n: WN, m: WM, a: XA) fixed(0x9ba0_8000, "umsubl {d}, {n}, {m}, {a}").commutes() => a - n.resize(64) * m.resize(64);
    "SMADDL" (d: XD; n: WN, m: WM, a: XA) fixed(0x9b20_0000, "smaddl {d}, {n}, {m}, {a}").commutes() => a + n.resize_signed(64) * m.resize_signed(64);
    "SMSUBL" (d: XD; n: WN, m: WM, a: XA) fixed(0x9b20_8000, "smsubl {d}, {n}, {m}, {a}").commutes() => a - n.resize_signed(64) * m.resize_signed(64);
    "UMULH" (d: XD; n: XN, m: XM) fixed(0x9bc0_7c00, "umulh {d}, {n}, {m}").commutes() => (n.resize(128) * m.resize(128)).extract(64, 64);
    "SMULH" (d: XD; n: XN, m: XM) fixed(0x9b40_7c00, "smulh {d}, {n}, {m}").commutes() => (n.resize_signed(128) * m.resize_signed(128)).extract(64, 64);
    "UDIV" (d: RD; n: RN, m: RM) sized(0x1ac0_0800, "udiv {d}, {n}, {m}") => (!m.equals(0)).choose(n.udiv(m), 0);
    "SDIV" (d: RD; n: RN, m: RM) sized(0x1ac0_0c00, "sdiv {d}, {n}, {m}") => (!m.equals(0)).choose(n.sdiv(m), 0);
};

const LOGIC: &[Row] = rows! { cpu;
    "AND" (d: RD; n: RN, m: RM) sized(0x0a00_0000, "and {d}, {n}, {m}").commutes().immediate("ANDi") => n & m;
    "ORR" (d: RD; n: RN, m: RM) sized(0x2a00_0000, "orr {d}, {n}, {m}").commutes().immediate("ORRi") => n | m;
    "EOR" (d: RD; n: RN, m: RM) sized(0x4a00_0000, "eor {d}, {n}, {m}").commutes().immediate("EORi") => n ^ m;
    "BIC" (d: RD; n: RN, m: RM) sized(0x0a20_0000, "bic {d}, {n}, {m}") => n & !m;
    "ORN" (d: RD; n: RN, m: RM) sized(0x2a20_0000, "orn {d}, {n}, {m}") => n | !m;
    "EON" (d: RD; n: RN, m: RM) sized(0x4a20_0000, "eon {d}, {n}, {m}") => n ^ !m;
    "ANDi" (d: RD_SP; n: RN, i: LOGICAL) sized(0x1200_0000, "and {d}, {n}, #{i}") => n & i;
    "ORRi" (d: RD_SP; n: RN, i: LOGICAL) sized(0x3200_0000, "orr {d}, {n}, #{i}") => n | i;
    "EORi" (d: RD_SP; n: RN, i: LOGICAL) sized(0x5200_0000, "eor {d}, {n}, #{i}") => n ^ i;
    "ANDs" (d: RD; n: RN, m: RM, how: ROTATION, by: AMOUNT) sized(0x0a00_0000, "and {d}, {n}, {m}, {how} #{by}") => n & shifted(m, how, by);
    "ORRs" (d: RD; n: RN, m: RM, how: ROTATION, by: AMOUNT) sized(0x2a00_0000, "orr {d}, {n}, {m}, {how} #{by}") => n | shifted(m, how, by);
    "EORs" (d: RD; n: RN, m: RM, how: ROTATION, by: AMOUNT) sized(0x4a00_0000, "eor {d}, {n}, {m}, {how} #{by}") => n ^ shifted(m, how, by);
    "BICs" (d: RD; n: RN, m: RM, how: ROTATION, by: AMOUNT) sized(0x0a20_0000, "bic {d}, {n}, {m}, {how} #{by}") => n & !shifted(m, how, by);
    "ORNs" (d: RD; n: RN, m: RM, how: ROTATION, by: AMOUNT) sized(0x2a20_0000, "orn {d}, {n}, {m}, {how} #{by}") => n | !shifted(m, how, by);
};

const BITS: &[Row] = rows! { cpu;
    "LSL" (d: RD; n: RN, m: RM) sized(0x1ac0_2000, "lsl {d}, {n}, {m}").immediate("LSLi") => n << reduced(m);
    "LSR" (d: RD; n: RN, m: RM) sized(0x1ac0_2400, "lsr {d}, {n}, {m}").immediate("LSRi") => n >> reduced(m);
    "ASR" (d: RD; n: RN, m: RM) sized(0x1ac0_2800, "asr {d}, {n}, {m}").immediate("ASRi") => n.ashr(reduced(m));
    "ROR" (d: RD; n: RN, m: RM) sized(0x1ac0_2c00, "ror {d}, {n}, {m}").immediate("RORi") => rotate_right(n, reduced(m));
    "LSLi" (d: RD; n: RN, by: LEFT_AMOUNT) bitfield(0x5300_0000, "lsl {d}, {n}, #{by}") => n << by;
    "LSRi" (d: RD; n: RN, by: RIGHT_AMOUNT) bitfield(0x5300_0000, "lsr {d}, {n}, #{by}") => n >> by;
    "ASRi" (d: RD; n: RN, by: RIGHT_AMOUNT) bitfield(0x1300_0000, "asr {d}, {n}, #{by}") => n.ashr(by);
    "RORi" (d: RD; n: twice(RN), by: AMOUNT) bitfield(0x1380_0000, "ror {d}, {n}, #{by}") => rotate_right(n, by);
    "EXTR" (d: RD; n: RN, m: RM, by: AMOUNT) bitfield(0x1380_0000, "extr {d}, {n}, {m}, #{by}") => m >> by | n << rest(by);
    "UBFX" (d: RD; n: RN, low: FROM_BIT, width: taken_width::<1>()) bitfield(0x5300_0000, "ubfx {d}, {n}, #{low}, #{width}") => n >> low & low_mask(width);
    "SBFX" (d: RD; n: RN, low: FROM_BIT, width: taken_width::<1>()) bitfield(0x1300_0000, "sbfx {d}, {n}, #{low}, #{width}") => sign_extended(n >> low, width);
    "UBFIZ" (d: RD; n: RN, low: TO_BIT, width: placed_width::<1>()) bitfield(0x5300_0000, "ubfiz {d}, {n}, #{low}, #{width}") => (n & low_mask(width)) << low;
    "SBFIZ" (d: RD; n: RN, low: TO_BIT, width: placed_width::<1>()) bitfield(0x1300_0000, "sbfiz {d}, {n}, #{low}, #{width}") => sign_extended(n, width) << low;
    "BFI" (d: RD; old: RD.tied(0), n: RN, low: TO_BIT, width: placed_width::<2>()) bitfield(0x3300_0000, "bfi {d}, {n}, #{low}, #{width}") => insert(old, n, low, width);
    "BFXIL" (d: RD; old: RD.tied(0), n: RN, low: FROM_BIT, width: taken_width::<2>()) bitfield(0x3300_0000, "bfxil {d}, {n}, #{low}, #{width}") => insert(old, n >> low, cpu.number(cpu.size(), 0), width);
    "CLZ" (d: RD; n: RN) sized(0x5ac0_1000, "clz {d}, {n}") => n.leading_zeros();
    "RBIT" (d: RD; n: RN) sized(0x5ac0_0000, "rbit {d}, {n}") => n.reverse(1);
    "REV" (d: RD; n: RN) by_size([0x5ac0_0800, 0xdac0_0c00], "rev {d}, {n}") => n.reverse(8);
};

const FLAGS: &[Row] = rows! { cpu;
    "ADDS" (d: RD, f: NZCV; n: RN, m: RM) sized(0x2b00_0000, "adds {d}, {n}, {m}").commutes().immediate("ADDSi") => add(n, m);
    "ADDSi" (d: RD, f: NZCV; n: RN_SP, i: ARITHMETIC) sized(0x3100_0000, "adds {d}, {n}, #{i}") => add(n, i);
    "SUBS" (d: RD, f: NZCV; n: RN, m: RM) sized(0x6b00_0000, "subs {d}, {n}, {m}").immediate("SUBSi") => subtract(n, m);
    "SUBSi" (d: RD, f: NZCV; n: RN_SP, i: ARITHMETIC) sized(0x7100_0000, "subs {d}, {n}, #{i}") => subtract(n, i);
    "ANDS" (d: RD, f: NZCV; n: RN, m: RM) sized(0x6a00_0000, "ands {d}, {n}, {m}").commutes() => (n & m, tested(n & m));
    "ANDSi" (d: RD, f: NZCV; n: RN, i: LOGICAL) sized(0x7200_0000, "ands {d}, {n}, #{i}") => (n & i, tested(n & i));
    "ADC" (d: RD; n: RN, m: RM, f: NZCV) sized(0x1a00_0000, "adc {d}, {n}, {m}").commutes() => add_with_carry(n, m, f).0;
    "ADCS" (d: RD, out: NZCV; n: RN, m: RM, f: NZCV) sized(0x3a00_0000, "adcs {d}, {n}, {m}").commutes() => add_with_carry(n, m, f);
    "SBC" (d: RD; n: RN, m: RM, f: NZCV) sized(0x5a00_0000, "sbc {d}, {n}, {m}") => subtract_with_borrow(n, m, f).0;
    "SBCS" (d: RD, out: NZCV; n: RN, m: RM, f: NZCV) sized(0x7a00_0000, "sbcs {d}, {n}, {m}") => subtract_with_borrow(n, m, f);
    "CMP" (f: NZCV; n: RN, m: RM) sized(0x6b00_001f, "cmp {n}, {m}").immediate("CMPi") => subtract(n, m).1;
    "CMPi" (f: NZCV; n: RN_SP, i: ARITHMETIC) sized(0x7100_001f, "cmp {n}, #{i}") => subtract(n, i).1;
    "CMPs" (f: NZCV; n: RN, m: RM, how: SHIFT, by: AMOUNT) sized(0x6b00_001f, "cmp {n}, {m}, {how} #{by}") => subtract(n, shifted(m, how, by)).1;
    "CMPx" (f: NZCV; n: RN_SP, m: WM, how: EXTENSION, by: EXTENSION_AMOUNT) sized(0x6b20_001f, "cmp {n}, {m}, {how} #{by}") => subtract(n, extended(m, how, by)).1;
    "CMN" (f: NZCV; n: RN, m: RM) sized(0x2b00_001f, "cmn {n}, {m}").commutes() => add(n, m).1;
    "TST" (f: NZCV; n: RN, m: RM) sized(0x6a00_001f, "tst {n}, {m}").commutes() => tested(n & m);
    "TSTi" (f: NZCV; n: RN, i: LOGICAL) sized(0x7200_001f, "tst {n}, #{i}") => tested(n & i);
};

const CONDITIONAL: &[Row] = rows! { cpu;
    "CCMP" (out: NZCV; n: RN, m: RM, other: FALLBACK, c: CONDITION, f: NZCV) sized(0x7a40_0000, "ccmp {n}, {m}, #{other}, {c}").immediate("CCMPi") => holds(c, f).choose(subtract(n, m).1, satisfying(cpu, other));
    "CCMPi" (out: NZCV; n: RN, i: SMALL, other: FALLBACK, c: CONDITION, f: NZCV) sized(0x7a40_0800, "ccmp {n}, #{i}, #{other}, {c}") => holds(c, f).choose(subtract(n, i).1, satisfying(cpu, other));
    "CCMNi" (out: NZCV; n: RN, i: SMALL, other: FALLBACK, c: CONDITION, f: NZCV) sized(0x3a40_0800, "ccmn {n}, #{i}, #{other}, {c}") => holds(c, f).choose(add(n, i).1, satisfying(cpu, other));
    "CSEL" (d: RD; n: RN, m: RM, c: CONDITION, f: NZCV) sized(0x1a80_0000, "csel {d}, {n}, {m}, {c}") => holds(c, f).choose(n, m);
    "CSINC" (d: RD; n: RN, m: RM, c: CONDITION, f: NZCV) sized(0x1a80_0400, "csinc {d}, {n}, {m}, {c}") => holds(c, f).choose(n, m + 1);
    "CSINV" (d: RD; n: RN, m: RM, c: CONDITION, f: NZCV) sized(0x5a80_0000, "csinv {d}, {n}, {m}, {c}") => holds(c, f).choose(n, !m);
    "CSNEG" (d: RD; n: RN, m: RM, c: CONDITION, f: NZCV) sized(0x5a80_0400, "csneg {d}, {n}, {m}, {c}") => holds(c, f).choose(n, -m);
    "CSET" (d: RD; c: CONDITION, f: NZCV) sized(0x1a9f_17e0, "cset {d}, {c}") => holds(c, f).resize(cpu.size());
    "Bcc" (; c: CONDITION.at(0), f: NZCV, _to: target::<19>(5), _other: OTHERWISE) fixed(0x5400_0000, "b.{c} {to}").is(Branch) => cpu.branch_if(holds(c, f));
    "CBcc" (; c: ZERO_TEST, t: RD, _to: target::<19>(5), _other: OTHERWISE) sized(0x3400_0000, "cb{c} {t}, {to}").is(Branch) => cpu.branch_if(t.equals(0) ^ c.bit(0));
    "TBcc" (; c: ZERO_TEST, t: RD, bit: TESTED_BIT, _to: target::<14>(5), _other: OTHERWISE) fixed(0x3600_0000, "tb{c} {t}, #{bit}, {to}").is(Branch) => cpu.branch_if((t >> bit).bit(0).equals(c.bit(0)));
};

pub(super) const ALLOCATED: &[Row] = rows! { cpu;
    "MOV" (d: RD; m: RM) sized(0x2a00_03e0, "mov {d}, {m}") => m;
    "ADDsp" (d: XD_SP; n: XN_SP, m: XM) fixed(0x8b20_6000, "add {d}, {n}, {m}, uxtx") => n + m;
    "SUBsp" (d: XD_SP; n: XN_SP, m: XM) fixed(0xcb20_6000, "sub {d}, {n}, {m}, uxtx") => n - m;
};

pub(super) const FOREIGN: &[Row] = rows! { cpu;
    "SUBzero" (d: RD_SP; n: RN_SP) sized(0x5100_0000, "sub {d}, {n}, #0") => n;
    "ADDSs" (d: RD, f: NZCV; n: RN, m: RM, how: SHIFT, by: AMOUNT) sized(0x2b00_0000, "adds {d}, {n}, {m}, {how} #{by}") => add(n, shifted(m, how, by));
    "SUBSs" (d: RD, f: NZCV; n: RN, m: RM, how: SHIFT, by: AMOUNT) sized(0x6b00_0000, "subs {d}, {n}, {m}, {how} #{by}") => subtract(n, shifted(m, how, by));
    "ADDSx" (d: RD, f: NZCV; n: RN_SP, m: WM, how: EXTENSION, by: EXTENSION_AMOUNT) sized(0x2b20_0000, "adds {d}, {n}, {m}, {how} #{by}") => add(n, extended(m, how, by));
    "SUBSx" (d: RD, f: NZCV; n: RN_SP, m: WM, how: EXTENSION, by: EXTENSION_AMOUNT) sized(0x6b20_0000, "subs {d}, {n}, {m}, {how} #{by}") => subtract(n, extended(m, how, by));
    "ADDxx" (d: XD_SP; n: XN_SP, m: XM, _how: WHOLE_EXTENSION, by: EXTENSION_AMOUNT) wide(0x8b20_6000, "add {d}, {n}, {m}, {how} #{by}") => n + (m << by);
    "SUBxx" (d: XD_SP; n: XN_SP, m: XM, _how: WHOLE_EXTENSION, by: EXTENSION_AMOUNT) wide(0xcb20_6000, "sub {d}, {n}, {m}, {how} #{by}") => n - (m << by);
    "ADDSxx" (d: XD, f: NZCV; n: XN_SP, m: XM, _how: WHOLE_EXTENSION, by: EXTENSION_AMOUNT) wide(0xab20_6000, "adds {d}, {n}, {m}, {how} #{by}") => add(n, m << by);
    "SUBSxx" (d: XD, f: NZCV; n: XN_SP, m: XM, _how: WHOLE_EXTENSION, by: EXTENSION_AMOUNT) wide(0xeb20_6000, "subs {d}, {n}, {m}, {how} #{by}") => subtract(n, m << by);
    "EONs" (d: RD; n: RN, m: RM, how: ROTATION, by: AMOUNT) sized(0x4a20_0000, "eon {d}, {n}, {m}, {how} #{by}") => n ^ !shifted(m, how, by);
    "ANDSs" (d: RD, f: NZCV; n: RN, m: RM, how: ROTATION, by: AMOUNT) sized(0x6a00_0000, "ands {d}, {n}, {m}, {how} #{by}") => { let both = n & shifted(m, how, by); (both, tested(both)) };
    "BICSs" (d: RD, f: NZCV; n: RN, m: RM, how: ROTATION, by: AMOUNT) sized(0x6a20_0000, "bics {d}, {n}, {m}, {how} #{by}") => { let left = n & !shifted(m, how, by); (left, tested(left)) };
    "CLS" (d: RD; n: RN) sized(0x5ac0_1400, "cls {d}, {n}") => leading_signs(n);
    "REV16" (d: RD; n: RN) sized(0x5ac0_0400, "rev16 {d}, {n}") => n.reverse(8).reverse(16);
    "REV32" (d: XD; n: XN) fixed(0xdac0_0800, "rev32 {d}, {n}") => n.reverse(8).reverse(32);
    "CCMPf" (out: NZCV; n: RN, m: RM, other: ANY_FLAGS, c: CONDITION, f: NZCV) sized(0x7a40_0000, "ccmp {n}, {m}, #{other}, {c}") => holds(c, f).choose(subtract(n, m).1, other.resize(4));
    "CCMNf" (out: NZCV; n: RN, m: RM, other: ANY_FLAGS, c: CONDITION, f: NZCV) sized(0x3a40_0000, "ccmn {n}, {m}, #{other}, {c}") => holds(c, f).choose(add(n, m).1, other.resize(4));
    "CCMPif" (out: NZCV; n: RN, i: SMALL, other: ANY_FLAGS, c: CONDITION, f: NZCV) sized(0x7a40_0800, "ccmp {n}, #{i}, #{other}, {c}") => holds(c, f).choose(subtract(n, i).1, other.resize(4));
    "CCMNif" (out: NZCV; n: RN, i: SMALL, other: ANY_FLAGS, c: CONDITION, f: NZCV) sized(0x3a40_0800, "ccmn {n}, #{i}, #{other}, {c}") => holds(c, f).choose(add(n, i).1, other.resize(4));
};

/// An instruction that has only the size 64.
const fn wide(bits: u32, text: &'static str) -> Row {
    fixed(bits, text).shaped(&[64], |_| 0)
}

/// How many of the bits after the sign are equal to it.
pub(super) fn leading_signs(value: Expr<'_>) -> Expr<'_> {
    (value ^ value.ashr(1)).leading_zeros() - 1
}

fn shifted<'a>(value: Expr<'a>, how: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    pick(how, &[value << by, value >> by, value.ashr(by), rotate_right(value, by)])
}

/// The result is as wide as `by`.
pub(super) fn extended<'a>(value: Expr<'a>, how: Expr<'a>, by: Expr<'a>) -> Expr<'a> {
    let parts = [32, 16, 8].map(|width| value.resize(width));
    let choices = parts.map(|part| [part.resize(by.width()), part.resize_signed(by.width())]);
    pick(how, choices.as_flattened()) << by
}

fn reduced(amount: Expr<'_>) -> Expr<'_> {
    amount & u64::from(amount.width() - 1)
}

/// How many bits of a register are left after `count`.
fn rest(count: Expr<'_>) -> Expr<'_> {
    -count + u64::from(count.width())
}

fn sign_extended<'a>(value: Expr<'a>, width: Expr<'a>) -> Expr<'a> {
    (value << rest(width)).ashr(rest(width))
}

fn flags<'a>(result: Expr<'a>, carry: Expr<'a>, overflow: Expr<'a>) -> Expr<'a> {
    result.sign().above(result.equals(0)).above(carry).above(overflow)
}

fn tested(result: Expr<'_>) -> Expr<'_> {
    result.sign().above(result.equals(0)).resize(4) << 2
}

fn add<'a>(a: Expr<'a>, b: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let sum = a + b;
    (sum, flags(sum, sum.ult(a), ((a ^ sum) & (b ^ sum)).sign()))
}

fn subtract<'a>(a: Expr<'a>, b: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let difference = a - b;
    (difference, flags(difference, !a.ult(b), a.slt(b) ^ difference.sign()))
}

fn add_with_carry<'a>(a: Expr<'a>, b: Expr<'a>, before: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let at = |width| a.resize(width) + b.resize(width) + before.bit(1).resize(width);
    let sum = at(a.width());
    (sum, flags(sum, at(a.width() + 1).sign(), ((a ^ sum) & (b ^ sum)).sign()))
}

fn subtract_with_borrow<'a>(a: Expr<'a>, b: Expr<'a>, before: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let at = |width| a.resize(width) - b.resize(width) - (!before.bit(1)).resize(width);
    let difference = at(a.width());
    let overflow = ((a ^ b) & (a ^ difference)).sign();
    (difference, flags(difference, !at(a.width() + 1).sign(), overflow))
}

pub(super) fn holds<'a>(condition: Expr<'a>, flags: Expr<'a>) -> Expr<'a> {
    let [v, c, z, n] = [0, 1, 2, 3].map(|index| flags.bit(index));
    pick(condition >> 1, &[z, !c, c & !z, n ^ v, !(z | (n ^ v)), n, v]) ^ condition.bit(0)
}

pub(super) fn satisfying<'a>(cpu: &Cpu<'a>, condition: Expr<'a>) -> Expr<'a> {
    pick(condition, &SATISFYING.map(|flags| cpu.number(4, flags.into())))
}
