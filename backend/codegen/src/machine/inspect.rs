//! A function's final instructions, with what a reader of a trace needs to know of each.

use super::Code;
use super::liveness::Effects;
use super::registers::Set;
use super::word::{Purpose, WORD_BYTES};
use lockstep_ir::mir::{Behaviour, OperandKind};

/// One word of machine code. A set of registers has a bit for each general one, by its number, and
/// bit 32 for the flags, or HI and LO.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub bits: u32,
    /// As an assembler takes it, but a branch names its target's offset in the function.
    pub text: String,
    pub behaviour: Behaviour,
    /// Whether the linker completes it, so that it deals in addresses.
    pub is_relocated: bool,
    pub reads: u64,
    pub writes: u64,
    /// The general registers in which a call or a return passes values.
    pub passes: u64,
    /// The spill slot that it stores to or reloads from.
    pub spill_slot: Option<u32>,
}

impl Code {
    /// In order of address, four bytes each.
    pub fn instructions(&self) -> Vec<Instruction> {
        const REGISTERS: Set = (1 << 33) - 1;
        let described = self.words.iter().zip(0..).map(|(word, index)| {
            let text = word.text(|field, value| match field.kind {
                OperandKind::Block => format!("{:#x}", index * WORD_BYTES + value),
                _ => {
                    let symbol = &self.symbols[value as usize];
                    super::listing::plus(&symbol.name, symbol.offset)
                }
            });
            let effects = Effects::of(&word);
            Instruction {
                bits: word.encode(),
                text,
                behaviour: word.row.behaviour,
                is_relocated: word.row.relocation.is_some(),
                reads: (effects.reads & REGISTERS) as u64,
                writes: (effects.writes & REGISTERS) as u64,
                passes: if let Purpose::Passes([set, _]) = word.purpose { set.into() } else { 0 },
                spill_slot: if let Purpose::Spill(slot) = word.purpose { Some(slot) } else { None },
            }
        });
        described.collect()
    }
}
