//! An instruction set as a whole: its registers, its rows, and which words it has.

use crate::decoder::Decoder;
use crate::field::Field;
use crate::instruction::Instruction;
use crate::row::Row;
use lockstep_ir::mir::{Isa, OperandKind, Register, Width};
use object::elf::RelocationType;
use std::sync::OnceLock;

pub struct InstructionSet {
    /// What MIR and rules see, with the rows that can be selected.
    pub isa: Isa,
    /// Those rows, and then the ones that only occur once registers are allocated, or in the code
    /// of other compilers.
    pub rows: &'static [Row],
    /// The general register that reads as zero, and ignores what is written to it.
    pub zero: u8,
    pub float_registers: FloatRegisters,
    /// Whether the word after a branch, a call or a return runs before that takes effect.
    pub has_delay_slots: bool,
    /// Made when the first word is decoded, since compiling decodes none.
    pub(crate) decoder: &'static OnceLock<Decoder>,
}

/// Which float registers there are, and what a narrow result does to the rest of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatRegisters {
    /// It clears the rest.
    Cleared,
    /// It leaves junk there, and only even registers are named. That holds in each mode of MIPS.
    Even,
    /// It keeps the rest. An odd register is the high half of the even one below it, and a processor
    /// is only ever asked for that one.
    Paired,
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

    fn decode_with(&self, word: u32, relocation: Option<RelocationType>) -> Option<Instruction> {
        let decoder = self.decoder.get_or_init(|| Decoder::new(self.rows, |row| self.sizes(row)));
        decoder.decode(word, relocation, |found| self.has_registers_of(found))
    }

    /// Whether the float registers that `instruction` names exist.
    fn has_registers_of(&self, instruction: &Instruction) -> bool {
        let is_odd = |(field, number): &(&Field, i64)| {
            matches!(field.kind, OperandKind::Float(_)) && number % 2 == 1
        };
        instruction.fields().filter(is_odd).all(|(field, _)| match self.float_registers {
            FloatRegisters::Cleared => true,
            FloatRegisters::Even => false,
            FloatRegisters::Paired => field.width(instruction.operands.size) == 32,
        })
    }

    /// The sizes that an instruction of this row may have: the pointer's, if no field depends on it.
    pub fn sizes(&self, row: &Row) -> &[u32] {
        let kinds = || row.fields.iter().map(|field| field.kind);
        if let Some(shapes) = row.shapes {
            shapes.sizes
        } else if kinds().any(|kind| matches!(kind, OperandKind::Float(Width::Size))) {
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
