//! What a linker does to a word, as each ABI's table of relocations says.

use super::model::{CODE, DATA};
use super::samples::{is_mips, number};
use lockstep_codegen::Target;
use lockstep_isa::{Instruction, Row};
use object::elf::*;
use rand::RngExt;
use rand::rngs::StdRng;

/// A value for the row's symbol that the linker would accept.
pub fn symbol(target: &Target, row: &Row, random: &mut StdRng) -> u64 {
    let any = number(random);
    let near = |bits: u32, unit: i64| CODE.wrapping_add_signed(any % (1 << bits) / unit * unit);
    match row.relocation {
        None => 0,
        Some(R_MIPS_26 | R_MIPS_JALR) if is_mips(target) => near(26, 4),
        Some(R_AARCH64_CALL26 | R_AARCH64_JUMP26) => near(27, 4),
        Some(R_AARCH64_CONDBR19) => near(20, 4),
        Some(R_AARCH64_TSTBR14) => near(15, 4),
        Some(R_AARCH64_ADR_PREL_LO21) => near(20, 1),
        Some(
            R_AARCH64_LD_PREL_LO19 | R_AARCH64_GOT_LD_PREL19 | R_AARCH64_TLSIE_LD_GOTTPREL_PREL19,
        ) => DATA + random.random_range(0..32),
        Some(_) if row.name.starts_with("ADRP") => near(31, 1),
        Some(_) if random.random() => random.random(),
        Some(_) => any as u64,
    }
}

/// The word at [`CODE`], completed.
pub fn link(target: &Target, word: &Instruction, symbol: u64) -> u32 {
    word.encode()
        | match word.row.relocation {
            None => 0,
            Some(kind) if is_mips(target) => mips(kind, symbol as u32),
            Some(kind) => aarch64(kind, symbol),
        }
}

fn mips(kind: RelocationType, symbol: u32) -> u32 {
    match kind {
        R_MIPS_HI16
        | R_MIPS_GOT_HI16
        | R_MIPS_CALL_HI16
        | R_MIPS_TLS_TPREL_HI16
        | R_MIPS_TLS_DTPREL_HI16 => symbol.wrapping_add(0x8000) >> 16,
        R_MIPS_26 => symbol >> 2 & 0x3ff_ffff,
        R_MIPS_JALR => 0,
        _ => symbol & 0xffff,
    }
}

fn aarch64(kind: RelocationType, symbol: u64) -> u32 {
    let distance = symbol.wrapping_sub(CODE) as u32;
    let words = |bits: u32| distance >> 2 & ((1 << bits) - 1);
    let address = |value: u32| (value & 3) << 29 | (value >> 2 & 0x7_ffff) << 5;
    let in_page = |bytes: u32| ((symbol as u32 & 0xfff) / bytes) << 10;
    let group = |value: u64, index: u32| ((value >> (16 * index)) as u32 & 0xffff) << 5;
    let signed_group = |index| match symbol as i64 {
        ..0 => group(!symbol, index),
        _ => group(symbol, index) | 1 << 30,
    };
    match kind {
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => words(26),
        R_AARCH64_CONDBR19
        | R_AARCH64_LD_PREL_LO19
        | R_AARCH64_GOT_LD_PREL19
        | R_AARCH64_TLSIE_LD_GOTTPREL_PREL19 => words(19) << 5,
        R_AARCH64_TSTBR14 => words(14) << 5,
        R_AARCH64_ADR_PREL_LO21 => address(distance),
        R_AARCH64_ADR_PREL_PG_HI21
        | R_AARCH64_ADR_GOT_PAGE
        | R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
        | R_AARCH64_TLSDESC_ADR_PAGE21 => address((symbol >> 12).wrapping_sub(CODE >> 12) as u32),
        R_AARCH64_ADD_ABS_LO12_NC
        | R_AARCH64_LDST8_ABS_LO12_NC
        | R_AARCH64_TLSDESC_ADD_LO12
        | R_AARCH64_TLSLE_ADD_TPREL_LO12
        | R_AARCH64_TLSLE_ADD_TPREL_LO12_NC => in_page(1),
        R_AARCH64_LDST16_ABS_LO12_NC => in_page(2),
        R_AARCH64_LDST32_ABS_LO12_NC => in_page(4),
        R_AARCH64_LDST64_ABS_LO12_NC
        | R_AARCH64_LD64_GOT_LO12_NC
        | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC
        | R_AARCH64_TLSDESC_LD64_LO12 => in_page(8),
        R_AARCH64_LDST128_ABS_LO12_NC => in_page(16),
        R_AARCH64_TLSLE_ADD_TPREL_HI12 => (symbol as u32 >> 12 & 0xfff) << 10,
        R_AARCH64_MOVW_UABS_G0_NC | R_AARCH64_TLSLE_MOVW_TPREL_G0_NC => group(symbol, 0),
        R_AARCH64_MOVW_UABS_G1_NC | R_AARCH64_TLSLE_MOVW_TPREL_G1_NC => group(symbol, 1),
        R_AARCH64_MOVW_UABS_G2_NC => group(symbol, 2),
        R_AARCH64_MOVW_UABS_G3 => group(symbol, 3),
        R_AARCH64_TLSLE_MOVW_TPREL_G1 => signed_group(1),
        R_AARCH64_TLSLE_MOVW_TPREL_G2 => signed_group(2),
        R_AARCH64_TLSDESC_CALL => 0,
        other => panic!("the test does not know {other:?}"),
    }
}
