//! The instructions of MIPS32 with a relocation that only other compilers use.
//!
//! A suffix tells what the symbol stands for: `lo` an address, `gp` its distance from `$gp`, `tp` and
//! `dtp` its distance from the thread pointer and from the module's thread-local block, and `got`,
//! `call` or `ldm` the distance from `$gp` to an entry in the global offset table.

use super::allocated::{End, call, load_part, low, store_part};
use super::fields::*;
use crate::field;
use crate::row::{Row, by_size, fixed, join, row_count, rows};
use lockstep_ir::mir::Behaviour::{Branch, Load, Store};
use lockstep_ir::mir::Transfer;
use object::elf::*;

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

/// The accesses with a relocated offset, but for the loads of floats.
macro_rules! accesses {
    ($suffix:literal $operator:literal $kind:ident) => {
        rows! { cpu;
            "LB" + $suffix (t: RT; s: RS, x: SYMBOL) fixed(0x8000_0000, concat!("lb {t}, ", $operator, "({x})({s})")).is(Load).relocated($kind) => cpu.load(s + low(x), 1, 1).resize_signed(32);
            "LH" + $suffix (t: RT; s: RS, x: SYMBOL) fixed(0x8400_0000, concat!("lh {t}, ", $operator, "({x})({s})")).is(Load).relocated($kind) => cpu.load(s + low(x), 2, 2).resize_signed(32);
            "LW" + $suffix (t: RT; s: RS, x: SYMBOL) fixed(0x8c00_0000, concat!("lw {t}, ", $operator, "({x})({s})")).is(Load).relocated($kind) => cpu.load(s + low(x), 4, 4);
            "LBU" + $suffix (t: RT; s: RS, x: SYMBOL) fixed(0x9000_0000, concat!("lbu {t}, ", $operator, "({x})({s})")).is(Load).relocated($kind) => cpu.load(s + low(x), 1, 1).resize(32);
            "LHU" + $suffix (t: RT; s: RS, x: SYMBOL) fixed(0x9400_0000, concat!("lhu {t}, ", $operator, "({x})({s})")).is(Load).relocated($kind) => cpu.load(s + low(x), 2, 2).resize(32);
            "LWL" + $suffix (t: RT; s: RS, x: SYMBOL, old: RT.tied(0)) fixed(0x8800_0000, concat!("lwl {t}, ", $operator, "({x})({s})")).is(Load).relocated($kind) => load_part(cpu, End::Left, s + low(x), old);
            "LWR" + $suffix (t: RT; s: RS, x: SYMBOL, old: RT.tied(0)) fixed(0x9800_0000, concat!("lwr {t}, ", $operator, "({x})({s})")).is(Load).relocated($kind) => load_part(cpu, End::Right, s + low(x), old);
            "SB" + $suffix (; t: RT, s: RS, x: SYMBOL) fixed(0xa000_0000, concat!("sb {t}, ", $operator, "({x})({s})")).is(Store).relocated($kind) => cpu.store(s + low(x), t.resize(8), 1);
            "SH" + $suffix (; t: RT, s: RS, x: SYMBOL) fixed(0xa400_0000, concat!("sh {t}, ", $operator, "({x})({s})")).is(Store).relocated($kind) => cpu.store(s + low(x), t.resize(16), 2);
            "SW" + $suffix (; t: RT, s: RS, x: SYMBOL) fixed(0xac00_0000, concat!("sw {t}, ", $operator, "({x})({s})")).is(Store).relocated($kind) => cpu.store(s + low(x), t, 4);
            "SWL" + $suffix (; t: RT, s: RS, x: SYMBOL) fixed(0xa800_0000, concat!("swl {t}, ", $operator, "({x})({s})")).is(Store).relocated($kind) => store_part(cpu, End::Left, s + low(x), t);
            "SWR" + $suffix (; t: RT, s: RS, x: SYMBOL) fixed(0xb800_0000, concat!("swr {t}, ", $operator, "({x})({s})")).is(Store).relocated($kind) => store_part(cpu, End::Right, s + low(x), t);
            "FSTORE" + $suffix (; t: FT, s: RS, x: SYMBOL) by_size([0xe400_0000, 0xf400_0000], concat!("s{w|d}c1 {t}, ", $operator, "({x})({s})")).is(Store).relocated($kind) => cpu.store(s + low(x), t, cpu.size() / 8);
        }
    };
}

/// The rest, which our own code has for `%lo`.
macro_rules! others {
    ($suffix:literal $operator:literal $kind:ident) => {
        rows! { cpu;
            "ADDIU" + $suffix (t: RT; s: RS, x: SYMBOL) fixed(0x2400_0000, concat!("addiu {t}, {s}, ", $operator, "({x})")).relocated($kind) => s + low(x);
            "FLOAD" + $suffix (t: FT; s: RS, x: SYMBOL) by_size([0xc400_0000, 0xd400_0000], concat!("l{w|d}c1 {t}, ", $operator, "({x})({s})")).is(Load).relocated($kind) => cpu.load(s + low(x), cpu.size() / 8, cpu.size() / 8);
        }
    };
}

const ADDRESSES: &[Row] = rows! { cpu;
    "LUItp" (t: RT; x: SYMBOL) fixed(0x3c00_0000, "lui {t}, %tprel_hi({x})").relocated(R_MIPS_TLS_TPREL_HI16) => x - low(x);
    "LUIdtp" (t: RT; x: SYMBOL) fixed(0x3c00_0000, "lui {t}, %dtprel_hi({x})").relocated(R_MIPS_TLS_DTPREL_HI16) => x - low(x);
    "LUIgot" (t: RT; x: SYMBOL) fixed(0x3c00_0000, "lui {t}, %got_hi({x})").relocated(R_MIPS_GOT_HI16) => x - low(x);
    "LUIcall" (t: RT; x: SYMBOL) fixed(0x3c00_0000, "lui {t}, %call_hi({x})").relocated(R_MIPS_CALL_HI16) => x - low(x);
    "LWgotlo" (t: RT; s: RS, x: SYMBOL) fixed(0x8c00_0000, "lw {t}, %got_lo({x})({s})").relocated(R_MIPS_GOT_LO16) => cpu.load(s + low(x), 4, 4);
    "LWcalllo" (t: RT; s: RS, x: SYMBOL) fixed(0x8c00_0000, "lw {t}, %call_lo({x})({s})").relocated(R_MIPS_CALL_LO16) => cpu.load(s + low(x), 4, 4);
    "ADDIUldm" (t: RT; s: RS, x: SYMBOL) fixed(0x2400_0000, "addiu {t}, {s}, %tlsldm({x})").relocated(R_MIPS_TLS_LDM) => s + low(x);
};

/// Here the symbol is the target. A hint lets the linker branch straight to it, so the register had
/// better agree.
const JUMPS: &[Row] = rows! { cpu;
    "J" (; x: REGION_SYMBOL) fixed(0x0800_0000, "j {x}").is(Branch).relocated(R_MIPS_26) => cpu.transfer(Transfer::Jump, x);
    "JAL" (link: LINK; x: REGION_SYMBOL) fixed(0x0c00_0000, "jal {x}").is(Branch).relocated(R_MIPS_26) => call(cpu, x);
    "JRhint" (; s: RS, x: field::SYMBOL) fixed(0x0000_0008, ".reloc ., R_MIPS_JALR, {x}\n\tjr {s}").is(Branch).relocated(R_MIPS_JALR) => { cpu.undefined_if(!s.equals(x)); cpu.transfer(Transfer::Jump, s) };
    "JALRhint" (link: LINK; s: RS, x: field::SYMBOL) fixed(0x0000_f809, ".reloc ., R_MIPS_JALR, {x}\n\tjalr {s}").is(Branch).relocated(R_MIPS_JALR) => { cpu.undefined_if(!s.equals(x)); call(cpu, s) };
};

const GROUPS: &[&[Row]] = &[
    JUMPS,
    ADDRESSES,
    accesses!("lo" "%lo" R_MIPS_LO16),
    accesses!("gp" "%gp_rel" R_MIPS_GPREL16),
    others!("gp" "%gp_rel" R_MIPS_GPREL16),
    accesses!("tp" "%tprel_lo" R_MIPS_TLS_TPREL_LO16),
    others!("tp" "%tprel_lo" R_MIPS_TLS_TPREL_LO16),
    accesses!("dtp" "%dtprel_lo" R_MIPS_TLS_DTPREL_LO16),
    others!("dtp" "%dtprel_lo" R_MIPS_TLS_DTPREL_LO16),
];
