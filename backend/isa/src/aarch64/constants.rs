//! AArch64's instructions that build constants and addresses.
//!
//! A suffix tells whose address the symbol stands for: `got` its entry in the global offset table,
//! `ie` the entry with its offset from the thread pointer, and `desc` its thread-local descriptor.

use super::fields::*;
use super::float::typed;
use super::integer::sized;
use crate::field::SYMBOL;
use crate::meaning::insert;
use crate::row::{Row, fixed, rows};
use lockstep_ir::mir::Behaviour::Load;
use lockstep_ir::mir::Register::{General, ThreadPointer};
use lockstep_ir::mir::{Cpu, Expr};
use object::elf::*;

pub(super) const ROWS: &[Row] = rows! { cpu;
    "MOVN" (d: RD; i: HALF, by: HALF_SHIFT) sized(0x1280_0000, "movn {d}, #{i}, lsl #{by}") => !(i << by);
    "MOVZ" (d: RD; i: HALF, by: HALF_SHIFT) sized(0x5280_0000, "movz {d}, #{i}, lsl #{by}") => i << by;
    "MOVK" (d: RD; i: HALF, by: HALF_SHIFT, old: RD.tied(0)) sized(0x7280_0000, "movk {d}, #{i}, lsl #{by}") => insert(old, i, by, cpu.number(cpu.size(), 16));
    "FMOVshort" (d: FD; i: SHORT_FLOAT) typed(0x1e20_1000, "fmov {d}, #{i}") => i;
    "ADR" (d: XD; to: target::<19>(5)) fixed(0x1000_0000, "adr {d}, {to}") => to;
    "ADRP" (d: XD; s: SYMBOL) fixed(0x9000_0000, "adrp {d}, {s}").relocated(R_AARCH64_ADR_PREL_PG_HI21) => page(s);
    "ADDlo" (d: XD_SP; n: XN_SP, s: SYMBOL) fixed(0x9100_0000, "add {d}, {n}, :lo12:{s}").relocated(R_AARCH64_ADD_ABS_LO12_NC) => n + (s & 0xfff);
    "FLDRSlo" (t: SD; n: XN_SP, s: SYMBOL) fixed(0xbd40_0000, "ldr {t}, [{n}, :lo12:{s}]").is(Load).relocated(R_AARCH64_LDST32_ABS_LO12_NC) => load_in_page(cpu, n, s, 4);
    "FLDRDlo" (t: DD; n: XN_SP, s: SYMBOL) fixed(0xfd40_0000, "ldr {t}, [{n}, :lo12:{s}]").is(Load).relocated(R_AARCH64_LDST64_ABS_LO12_NC) => load_in_page(cpu, n, s, 8);
    "FLDRQlo" (t: QD; n: XN_SP, s: SYMBOL) fixed(0x3dc0_0000, "ldr {t}, [{n}, :lo12:{s}]").is(Load).relocated(R_AARCH64_LDST128_ABS_LO12_NC) => load_in_page(cpu, n, s, 16);
    "ADRPgot" (d: XD; s: SYMBOL) fixed(0x9000_0000, "adrp {d}, :got:{s}").relocated(R_AARCH64_ADR_GOT_PAGE) => page(s);
    "LDRgot" (d: XD; n: XN_SP, s: SYMBOL) fixed(0xf940_0000, "ldr {d}, [{n}, :got_lo12:{s}]").relocated(R_AARCH64_LD64_GOT_LO12_NC) => load_in_page(cpu, n, s, 8);
    "ADRPie" (d: XD; s: SYMBOL) fixed(0x9000_0000, "adrp {d}, :gottprel:{s}").relocated(R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21) => page(s);
    "LDRie" (d: XD; n: XN_SP, s: SYMBOL) fixed(0xf940_0000, "ldr {d}, [{n}, :gottprel_lo12:{s}]").relocated(R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC) => load_in_page(cpu, n, s, 8);
    "ADRPdesc" (; s: SYMBOL) fixed(0x9000_0000, "adrp x0, :tlsdesc:{s}").relocated(R_AARCH64_TLSDESC_ADR_PAGE21) => cpu.write(General(0), page(s));
    "LDRdesc" (; s: SYMBOL) fixed(0xf940_0001, "ldr x1, [x0, :tlsdesc_lo12:{s}]").is(Load).relocated(R_AARCH64_TLSDESC_LD64_LO12) => cpu.write(General(1), load_in_page(cpu, cpu.read(General(0)), s, 8));
    "ADDdesc" (; s: SYMBOL) fixed(0x9100_0000, "add x0, x0, :tlsdesc_lo12:{s}").relocated(R_AARCH64_TLSDESC_ADD_LO12) => cpu.write(General(0), cpu.read(General(0)) + (s & 0xfff));
    "MRStp" (d: XD;) fixed(0xd53b_d040, "mrs {d}, tpidr_el0") => cpu.read(ThreadPointer);
};

fn page(address: Expr<'_>) -> Expr<'_> {
    address & !0xfff
}

/// The word counts the offset in units of the access, so the lowest bits of `symbol` are lost.
pub(super) fn in_page<'a>(base: Expr<'a>, symbol: Expr<'a>, bytes: u32) -> Expr<'a> {
    base + (symbol & u64::from(0x1000 - bytes))
}

fn load_in_page<'a>(cpu: &Cpu<'a>, base: Expr<'a>, symbol: Expr<'a>, bytes: u32) -> Expr<'a> {
    cpu.load(in_page(base, symbol, bytes), bytes, 1)
}
