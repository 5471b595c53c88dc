//! AArch64's instructions with a relocation that only other compilers use.
//!
//! The symbol stands for an address, or with a suffix `tp` for its offset from the thread pointer.
//! `got` and `ie` are as in [`super::constants`].

use super::addressing::{literal_size, load};
use super::constants::in_page;
use super::fields::*;
use super::integer::{holds, sized};
use crate::field::SYMBOL;
use crate::row::{Row, fixed, join, row_count, rows};
use lockstep_ir::mir::Behaviour::{Branch, Load, Store};
use lockstep_ir::mir::Expr;
use object::elf::*;

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[LOADS, STORES, NEAR, PIECES];

macro_rules! loads {
    ($($name:literal $text:literal $bits:literal $t:ident $bytes:literal $extend:ident $kind:ident;)*) => {
        rows! { cpu; $(
            $name + "lo" (t: $t; n: XN_SP, s: SYMBOL) fixed($bits, concat!($text, " {t}, [{n}, :lo12:{s}]")).is(Load).relocated($kind) => cpu.load(in_page(n, s, $bytes), $bytes, 1).$extend($t.width(64));
        )* }
    };
}

const LOADS: &[Row] = loads! {
    "LDRB" "ldrb" 0x3940_0000 WD 1 resize R_AARCH64_LDST8_ABS_LO12_NC;
    "LDRH" "ldrh" 0x7940_0000 WD 2 resize R_AARCH64_LDST16_ABS_LO12_NC;
    "LDRW" "ldr" 0xb940_0000 WD 4 resize R_AARCH64_LDST32_ABS_LO12_NC;
    "LDRX" "ldr" 0xf940_0000 XD 8 resize R_AARCH64_LDST64_ABS_LO12_NC;
    "LDRSBw" "ldrsb" 0x39c0_0000 WD 1 resize_signed R_AARCH64_LDST8_ABS_LO12_NC;
    "LDRSBx" "ldrsb" 0x3980_0000 XD 1 resize_signed R_AARCH64_LDST8_ABS_LO12_NC;
    "LDRSHw" "ldrsh" 0x79c0_0000 WD 2 resize_signed R_AARCH64_LDST16_ABS_LO12_NC;
    "LDRSHx" "ldrsh" 0x7980_0000 XD 2 resize_signed R_AARCH64_LDST16_ABS_LO12_NC;
    "LDRSW" "ldrsw" 0xb980_0000 XD 4 resize_signed R_AARCH64_LDST32_ABS_LO12_NC;
    "FLDRB" "ldr" 0x3d40_0000 BD 1 resize R_AARCH64_LDST8_ABS_LO12_NC;
    "FLDRH" "ldr" 0x7d40_0000 HD 2 resize R_AARCH64_LDST16_ABS_LO12_NC;
};

macro_rules! stores {
    ($($name:literal $text:literal $bits:literal $t:ident $bytes:literal $kind:ident;)*) => {
        rows! { cpu; $(
            $name + "lo" (; t: $t, n: XN_SP, s: SYMBOL) fixed($bits, concat!($text, " {t}, [{n}, :lo12:{s}]")).is(Store).relocated($kind) => cpu.store(in_page(n, s, $bytes), t.resize(8 * $bytes), 1);
        )* }
    };
}

const STORES: &[Row] = stores! {
    "STRB" "strb" 0x3900_0000 WD 1 R_AARCH64_LDST8_ABS_LO12_NC;
    "STRH" "strh" 0x7900_0000 WD 2 R_AARCH64_LDST16_ABS_LO12_NC;
    "STRW" "str" 0xb900_0000 WD 4 R_AARCH64_LDST32_ABS_LO12_NC;
    "STRX" "str" 0xf900_0000 XD 8 R_AARCH64_LDST64_ABS_LO12_NC;
    "FSTRB" "str" 0x3d00_0000 BD 1 R_AARCH64_LDST8_ABS_LO12_NC;
    "FSTRH" "str" 0x7d00_0000 HD 2 R_AARCH64_LDST16_ABS_LO12_NC;
    "FSTRS" "str" 0xbd00_0000 SD 4 R_AARCH64_LDST32_ABS_LO12_NC;
    "FSTRD" "str" 0xfd00_0000 DD 8 R_AARCH64_LDST64_ABS_LO12_NC;
    "FSTRQ" "str" 0x3d80_0000 QD 16 R_AARCH64_LDST128_ABS_LO12_NC;
};

/// The word holds a distance, and the linker fails if that does not fit. A load's is in words.
const NEAR: &[Row] = rows! { cpu;
    "ADRnear" (d: XD; s: SYMBOL) fixed(0x1000_0000, "adr {d}, {s}").relocated(R_AARCH64_ADR_PREL_LO21) => s;
    "LDRnear" (t: RD; s: SYMBOL) fixed(0x1800_0000, "ldr {t}, {s}").shaped(&[32, 64], literal_size).is(Load).relocated(R_AARCH64_LD_PREL_LO19) => load(cpu, s & !3);
    "LDRSWnear" (t: XD; s: SYMBOL) fixed(0x9800_0000, "ldrsw {t}, {s}").is(Load).relocated(R_AARCH64_LD_PREL_LO19) => cpu.load(s & !3, 4, 1).resize_signed(64);
    "FLDRnear" (t: FD; s: SYMBOL) fixed(0x1c00_0000, "ldr {t}, {s}").shaped(&[32, 64, 128], literal_size).is(Load).relocated(R_AARCH64_LD_PREL_LO19) => load(cpu, s & !3);
    "LDRgotnear" (t: XD; s: SYMBOL) fixed(0x5800_0000, "ldr {t}, :got:{s}").relocated(R_AARCH64_GOT_LD_PREL19) => load(cpu, s & !3);
    "LDRienear" (t: XD; s: SYMBOL) fixed(0x5800_0000, "ldr {t}, :gottprel:{s}").relocated(R_AARCH64_TLSIE_LD_GOTTPREL_PREL19) => load(cpu, s & !3);
    "Bccsymbol" (; c: CONDITION.at(0), f: NZCV, _s: SYMBOL) fixed(0x5400_0000, "b.{c} {s}").is(Branch).relocated(R_AARCH64_CONDBR19) => cpu.branch_if(holds(c, f));
    "CBccsymbol" (; c: ZERO_TEST, t: RD, _s: SYMBOL) sized(0x3400_0000, "cb{c} {t}, {s}").is(Branch).relocated(R_AARCH64_CONDBR19) => cpu.branch_if(t.equals(0) ^ c.bit(0));
    "TBccsymbol" (; c: ZERO_TEST, t: RD, bit: TESTED_BIT, _s: SYMBOL) fixed(0x3600_0000, "tb{c} {t}, #{bit}, {s}").is(Branch).relocated(R_AARCH64_TSTBR14) => cpu.branch_if((t >> bit).bit(0).equals(c.bit(0)));
};

const PIECES: &[Row] = rows! { cpu;
    "MOVZg0" (d: XD; s: SYMBOL) fixed(0xd280_0000, "movz {d}, #:abs_g0_nc:{s}").relocated(R_AARCH64_MOVW_UABS_G0_NC) => s & group(0);
    "MOVZg3" (d: XD; s: SYMBOL) fixed(0xd2e0_0000, "movz {d}, #:abs_g3:{s}").relocated(R_AARCH64_MOVW_UABS_G3) => s & group(3);
    "MOVKg0" (d: XD; s: SYMBOL, old: XD.tied(0)) fixed(0xf280_0000, "movk {d}, #:abs_g0_nc:{s}").relocated(R_AARCH64_MOVW_UABS_G0_NC) => with_group(old, s, 0);
    "MOVKg1" (d: XD; s: SYMBOL, old: XD.tied(0)) fixed(0xf2a0_0000, "movk {d}, #:abs_g1_nc:{s}").relocated(R_AARCH64_MOVW_UABS_G1_NC) => with_group(old, s, 1);
    "MOVKg2" (d: XD; s: SYMBOL, old: XD.tied(0)) fixed(0xf2c0_0000, "movk {d}, #:abs_g2_nc:{s}").relocated(R_AARCH64_MOVW_UABS_G2_NC) => with_group(old, s, 2);
    "MOVKg3" (d: XD; s: SYMBOL, old: XD.tied(0)) fixed(0xf2e0_0000, "movk {d}, #:abs_g3:{s}").relocated(R_AARCH64_MOVW_UABS_G3) => with_group(old, s, 3);
    "ADDtphi" (d: XD_SP; n: XN_SP, s: SYMBOL) fixed(0x9140_0000, "add {d}, {n}, :tprel_hi12:{s}").relocated(R_AARCH64_TLSLE_ADD_TPREL_HI12) => n + (s & 0xff_f000);
    "ADDtplo" (d: XD_SP; n: XN_SP, s: SYMBOL) fixed(0x9100_0000, "add {d}, {n}, :tprel_lo12_nc:{s}").relocated(R_AARCH64_TLSLE_ADD_TPREL_LO12_NC) => n + (s & 0xfff);
    "ADDtp" (d: XD_SP; n: XN_SP, s: SYMBOL) fixed(0x9100_0000, "add {d}, {n}, :tprel_lo12:{s}").relocated(R_AARCH64_TLSLE_ADD_TPREL_LO12) => n + (s & 0xfff);
    "MOVtpg1" (d: XD; s: SYMBOL) fixed(0x92a0_0000, "movz {d}, #:tprel_g1:{s}").relocated(R_AARCH64_TLSLE_MOVW_TPREL_G1) => signed_group(s, 1);
    "MOVtpg2" (d: XD; s: SYMBOL) fixed(0x92c0_0000, "movz {d}, #:tprel_g2:{s}").relocated(R_AARCH64_TLSLE_MOVW_TPREL_G2) => signed_group(s, 2);
    "MOVKtpg0" (d: XD; s: SYMBOL, old: XD.tied(0)) fixed(0xf280_0000, "movk {d}, #:tprel_g0_nc:{s}").relocated(R_AARCH64_TLSLE_MOVW_TPREL_G0_NC) => with_group(old, s, 0);
    "MOVKtpg1" (d: XD; s: SYMBOL, old: XD.tied(0)) fixed(0xf2a0_0000, "movk {d}, #:tprel_g1_nc:{s}").relocated(R_AARCH64_TLSLE_MOVW_TPREL_G1_NC) => with_group(old, s, 1);
};

/// The mask of one of the four groups of sixteen bits.
fn group(index: u32) -> u64 {
    0xffff << (16 * index)
}

fn with_group<'a>(old: Expr<'a>, symbol: Expr<'a>, index: u32) -> Expr<'a> {
    old & !group(index) | symbol & group(index)
}

/// The linker makes the word a `movn` or a `movz`, by the sign.
fn signed_group(symbol: Expr<'_>, index: u32) -> Expr<'_> {
    symbol.sign().choose(symbol | !group(index), symbol & group(index))
}
