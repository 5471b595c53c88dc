//! The instructions of MIPS32 on general registers that can be selected.

use super::fields::*;
use crate::field::{OTHERWISE, Role, SLOT};
use crate::meaning::{insert, low_mask, pick, rotate_right};
use crate::row::{Encoding, PSEUDO, Row, fixed, join, row_count, rows};
use lockstep_ir::mir::Behaviour::{Branch, Constant, Load, Store};
use lockstep_ir::mir::Expr;

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[ARITHMETIC, BITS, PRODUCTS, MEMORY, CONDITIONAL];

const ARITHMETIC: &[Row] = rows! { cpu;
    "LI" (d: RD; value: ANY) PSEUDO.is(Constant) => value;
    "LA" (d: RD; symbol: SYMBOL) PSEUDO => symbol;
    "FRAME" (d: RD; slot: SLOT) Row::new(Encoding::SlotAddress) => slot;
    "ADDU" (d: RD; s: RS, t: RT) fixed(0x0000_0021, "addu {d}, {s}, {t}").commutes().immediate("ADDIU") => s + t;
    "SUBU" (d: RD; s: RS, t: RT) fixed(0x0000_0023, "subu {d}, {s}, {t}") => s - t;
    "AND" (d: RD; s: RS, t: RT) fixed(0x0000_0024, "and {d}, {s}, {t}").commutes().immediate("ANDI") => s & t;
    "OR" (d: RD; s: RS, t: RT) fixed(0x0000_0025, "or {d}, {s}, {t}").commutes().immediate("ORI") => s | t;
    "XOR" (d: RD; s: RS, t: RT) fixed(0x0000_0026, "xor {d}, {s}, {t}").commutes().immediate("XORI") => s ^ t;
    "NOR" (d: RD; s: RS, t: RT) fixed(0x0000_0027, "nor {d}, {s}, {t}").commutes() => !(s | t);
    "SLT" (d: RD; s: RS, t: RT) fixed(0x0000_002a, "slt {d}, {s}, {t}").immediate("SLTI") => s.slt(t).resize(32);
    "SLTU" (d: RD; s: RS, t: RT) fixed(0x0000_002b, "sltu {d}, {s}, {t}").immediate("SLTIU") => s.ult(t).resize(32);
    "ADDIU" (t: RT; s: BASE, i: SIGNED) fixed(0x2400_0000, "addiu {t}, {s}, {i}") => s + i;
    "SLTI" (t: RT; s: RS, i: SIGNED) fixed(0x2800_0000, "slti {t}, {s}, {i}") => s.slt(i).resize(32);
    "SLTIU" (t: RT; s: RS, i: SIGNED) fixed(0x2c00_0000, "sltiu {t}, {s}, {i}") => s.ult(i).resize(32);
    "ANDI" (t: RT; s: RS, i: UNSIGNED) fixed(0x3000_0000, "andi {t}, {s}, {i}") => s & i;
    "ORI" (t: RT; s: RS, i: UNSIGNED) fixed(0x3400_0000, "ori {t}, {s}, {i}") => s | i;
    "XORI" (t: RT; s: RS, i: UNSIGNED) fixed(0x3800_0000, "xori {t}, {s}, {i}") => s ^ i;
};

const BITS: &[Row] = rows! { cpu;
    "SLLV" (d: RD; t: RT, s: RS) fixed(0x0000_0004, "sllv {d}, {t}, {s}").immediate("SLL") => t << (s & 31);
    "SRLV" (d: RD; t: RT, s: RS) fixed(0x0000_0006, "srlv {d}, {t}, {s}").immediate("SRL") => t >> (s & 31);
    "SRAV" (d: RD; t: RT, s: RS) fixed(0x0000_0007, "srav {d}, {t}, {s}").immediate("SRA") => t.ashr(s & 31);
    "ROTRV" (d: RD; t: RT, s: RS) fixed(0x0000_0046, "rotrv {d}, {t}, {s}").immediate("ROTR") => rotate_right(t, s & 31);
    "SLL" (d: RD; t: RT, by: AMOUNT) fixed(0x0000_0000, "sll {d}, {t}, {by}") => t << by;
    "SRL" (d: RD; t: RT, by: AMOUNT) fixed(0x0000_0002, "srl {d}, {t}, {by}") => t >> by;
    "SRA" (d: RD; t: RT, by: AMOUNT) fixed(0x0000_0003, "sra {d}, {t}, {by}") => t.ashr(by);
    "ROTR" (d: RD; t: RT, by: AMOUNT) fixed(0x0020_0002, "rotr {d}, {t}, {by}") => rotate_right(t, by);
    "CLZ" (d: RD_RT; s: RS) fixed(0x7000_0020, "clz {d}, {s}") => s.leading_zeros();
    "CLO" (d: RD_RT; s: RS) fixed(0x7000_0021, "clo {d}, {s}") => (!s).leading_zeros();
    "SEB" (d: RD; t: RT) fixed(0x7c00_0420, "seb {d}, {t}") => t.resize(8).resize_signed(32);
    "SEH" (d: RD; t: RT) fixed(0x7c00_0620, "seh {d}, {t}") => t.resize(16).resize_signed(32);
    "WSBH" (d: RD; t: RT) fixed(0x7c00_00a0, "wsbh {d}, {t}") => t.reverse(8).reverse(16);
    "EXT" (t: RT; s: RS, low: AMOUNT, width: EXTRACTED_WIDTH) fixed(0x7c00_0000, "ext {t}, {s}, {low}, {width}") => s >> low & low_mask(width);
    "INS" (t: RT; old: RT.tied(0), s: RS, low: AMOUNT, width: INSERTED_WIDTH) fixed(0x7c00_0004, "ins {t}, {s}, {low}, {width}") => insert(old, s, low, width);
};

const PRODUCTS: &[Row] = rows! { cpu;
    "MUL" (d: RD; s: RS, t: RT) fixed(0x7000_0002, "mul {d}, {s}, {t}").commutes().clobbering(HILO) => s * t;
    "MULT" (out: HILO; s: RS, t: RT) fixed(0x0000_0018, "mult {s}, {t}").commutes() => signed_product(s, t);
    "MULTU" (out: HILO; s: RS, t: RT) fixed(0x0000_0019, "multu {s}, {t}").commutes() => product(s, t);
    "MADD" (out: HILO; s: RS, t: RT, sum: HILO) fixed(0x7000_0000, "madd {s}, {t}").commutes() => sum + signed_product(s, t);
    "MADDU" (out: HILO; s: RS, t: RT, sum: HILO) fixed(0x7000_0001, "maddu {s}, {t}").commutes() => sum + product(s, t);
    "MSUB" (out: HILO; s: RS, t: RT, sum: HILO) fixed(0x7000_0004, "msub {s}, {t}").commutes() => sum - signed_product(s, t);
    "MSUBU" (out: HILO; s: RS, t: RT, sum: HILO) fixed(0x7000_0005, "msubu {s}, {t}").commutes() => sum - product(s, t);
    "DIV" (out: HILO; s: RS, t: RT) fixed(0x0000_001a, "div $zero, {s}, {t}") => { cpu.undefined_if(t.equals(0)); s.srem(t).above(s.sdiv(t)) };
    "DIVU" (out: HILO; s: RS, t: RT) fixed(0x0000_001b, "divu $zero, {s}, {t}") => { cpu.undefined_if(t.equals(0)); s.urem(t).above(s.udiv(t)) };
    "MFHI" (d: RD; both: HILO) fixed(0x0000_0010, "mfhi {d}") => both.extract(32, 32);
    "MFLO" (d: RD; both: HILO) fixed(0x0000_0012, "mflo {d}") => both.extract(0, 32);
    "MTHILO" (out: HILO; high: RS, low: RS) PSEUDO => high.above(low);
};

const MEMORY: &[Row] = rows! { cpu;
    "LB" (t: RT; s: BASE, i: SIGNED) fixed(0x8000_0000, "lb {t}, {i}({s})").is(Load) => cpu.load(s + i, 1, 1).resize_signed(32);
    "LH" (t: RT; s: BASE, i: SIGNED) fixed(0x8400_0000, "lh {t}, {i}({s})").is(Load) => cpu.load(s + i, 2, 2).resize_signed(32);
    "LW" (t: RT; s: BASE, i: SIGNED) fixed(0x8c00_0000, "lw {t}, {i}({s})").is(Load) => cpu.load(s + i, 4, 4);
    "LBU" (t: RT; s: BASE, i: SIGNED) fixed(0x9000_0000, "lbu {t}, {i}({s})").is(Load) => cpu.load(s + i, 1, 1).resize(32);
    "LHU" (t: RT; s: BASE, i: SIGNED) fixed(0x9400_0000, "lhu {t}, {i}({s})").is(Load) => cpu.load(s + i, 2, 2).resize(32);
    "ULW" (t: RT.role(Role::Early); s: BASE, i: UNALIGNED) PSEUDO.is(Load).split() => cpu.load(s + i, 4, 1);
    "SB" (; t: RT, s: BASE, i: SIGNED) fixed(0xa000_0000, "sb {t}, {i}({s})").is(Store) => cpu.store(s + i, t.resize(8), 1);
    "SH" (; t: RT, s: BASE, i: SIGNED) fixed(0xa400_0000, "sh {t}, {i}({s})").is(Store) => cpu.store(s + i, t.resize(16), 2);
    "SW" (; t: RT, s: BASE, i: SIGNED) fixed(0xac00_0000, "sw {t}, {i}({s})").is(Store) => cpu.store(s + i, t, 4);
    "USW" (; t: RT, s: BASE, i: UNALIGNED) PSEUDO.is(Store).split() => cpu.store(s + i, t, 1);
};

const CONDITIONAL: &[Row] = rows! { cpu;
    "MOVZ" (d: RD; s: RS, old: RD.tied(0), t: RT) fixed(0x0000_000a, "movz {d}, {s}, {t}") => t.equals(0).choose(s, old);
    "MOVN" (d: RD; s: RS, old: RD.tied(0), t: RT) fixed(0x0000_000b, "movn {d}, {s}, {t}") => t.equals(0).choose(old, s);
    "Bcc" (; c: EQUALITY, s: RS, t: RT, _to: TARGET, _other: OTHERWISE) fixed(0x1000_0000, "b{c} {s}, {t}, {to}").is(Branch) => cpu.branch_if(s.equals(t) ^ c.bit(0));
    "BccZ" (; c: SIGN, s: RS, _to: TARGET, _other: OTHERWISE) fixed(0, "b{c} {s}, {to}").is(Branch) => cpu.branch_if(pick(c >> 1, &[s.slt(0), !s.slt(1)]) ^ c.bit(0));
};

fn product<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    a.resize(64) * b.resize(64)
}

fn signed_product<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    a.resize_signed(64) * b.resize_signed(64)
}
