//! An instruction set as a whole: its registers, its rows, and the decoder.

use crate::instruction::Instruction;
use crate::row::Row;
use lockstep_ir::mir::{Isa, OperandKind, Register, Width};
use object::elf::RelocationType;

pub struct InstructionSet {
    /// What MIR and rules see, with the rows that can be selected.
    pub isa: Isa,
    /// Those rows, and then the ones that only occur once registers are allocated.
    pub rows: &'static [Row],
    /// The general register that reads as zero, and ignores what is written to it.
    pub zero: u8,
    /// Whether a narrow result clears the rest of a float register. If not, it leaves junk there.
    pub clears_float_registers: bool,
    /// Whether the word after a branch, a call or a return runs before that takes effect.
    pub has_delay_slots: bool,
}

impl InstructionSet {
    /// The instruction that `word` is, or `None` if no row has it. Of several rows, which then mean
    /// the same, it gives the most specific: `cmp` rather than `subs` to the zero register.
    pub fn decode(&self, word: u32) -> Option<Instruction> {
        self.decode_with(word, None)
    }

    /// As [`InstructionSet::decode`], for a word of an object that a relocation is yet to complete.
    pub fn decode_relocated(&self, word: u32, relocation: RelocationType) -> Option<Instruction> {
        self.decode_with(word, Some(relocation))
    }

    /// One comparison dismisses a row, so there is no table to build.
    fn decode_with(&self, word: u32, relocation: Option<RelocationType>) -> Option<Instruction> {
        let rows = self.rows.iter().filter(|row| row.may_match(word));
        rows.filter(|row| row.relocation == relocation)
            .filter_map(|row| self.sizes(row).iter().find_map(|&size| row.decode(word, size)))
            .min_by_key(|found| (found.row.field_bits.count_ones(), found.flipped_bits()))
    }

    /// The sizes that an instruction of this row may have: the pointer's, if no field depends on it.
    pub fn sizes(&self, row: &Row) -> &[u32] {
        let kinds = || row.fields.iter().map(|field| field.kind);
        if kinds().any(|kind| matches!(kind, OperandKind::Float(Width::Size))) {
            self.isa.arithmetic_sizes
        } else if kinds().any(|kind| kind.width() == Some(Width::Size)) {
            self.isa.sizes
        } else {
            std::slice::from_ref(&self.isa.layout.pointer_width)
        }
    }

    /// Of the whole register.
    pub fn width(&self, register: Register) -> u32 {
        match register {
            Register::Float(_) => self.isa.float_sizes.iter().copied().fold(0, u32::max),
            Register::Implicit(width) => width,
            Register::General(_) | Register::ProgramCounter | Register::ThreadPointer => {
                self.isa.layout.pointer_width
            }
        }
    }
}
