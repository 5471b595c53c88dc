//! Turns an instruction of llc's selected MIR into a word, so that a row can give its meaning.
//!
//! The instruction has virtual registers. The word gets a register of its own for each of them, but
//! for a tied one, and [`Encoded`] says which.

use crate::field::Role;
use crate::instruction::Instruction;
use crate::set::InstructionSet;
use lockstep_ir::mir::{Behaviour, Encoded, OperandKind, Register, SelectedOperand};

/// The registers that a word is given are this far apart, so that each may be the first of a pair.
const STRIDE: u8 = 2;
/// HI above LO, which llc has as a virtual register. Any other implicit one holds flags.
const ACCUMULATOR: u32 = 64;

#[derive(Clone, Copy)]
pub(crate) enum Bank {
    General,
    Float,
    Accumulator,
}

/// Where one of llc's results or operands goes in the word.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// A result, whose register's number is multiplied by this.
    Def(Bank, u32),
    /// An operand, whose register's number is shifted this far.
    Use(Bank, u32),
    /// An operand in the register of the result.
    Tied,
    /// A number with no sign, at this position and of so many bits.
    Imm(u32, u32),
    /// A number that this turns into bits of the word, if it fits.
    Coded(fn(i64) -> Option<u32>),
    /// A block. The word's displacement stays zero.
    Target,
}

/// Hands out the registers of one word.
#[derive(Default)]
pub(crate) struct Registers {
    results: Vec<Register>,
    operands: Vec<Register>,
}

impl Registers {
    /// Gives the register's number.
    pub fn add(&mut self, bank: Bank, is_result: bool) -> u8 {
        let number = STRIDE * (1 + self.results.len() + self.operands.len()) as u8;
        let list = if is_result { &mut self.results } else { &mut self.operands };
        list.push(match bank {
            Bank::General => Register::General(number),
            Bank::Float => Register::Float(number),
            Bank::Accumulator => Register::Implicit(ACCUMULATOR),
        });
        number
    }

    pub fn tie(&mut self) -> Option<()> {
        self.operands.push(*self.results.first()?);
        Some(())
    }

    /// `None` if no row decodes the word.
    pub fn of_word(self, set: &InstructionSet, word: u32) -> Option<Encoded> {
        let Instruction { row, operands: numbers } = set.decode(word)?;
        let fields = row.fields.iter().zip(numbers.values);
        let never_zero = fields.filter(|it| matches!(it.0.role, Role::NotZero | Role::Base));
        let never_zero = never_zero.map(|it| Register::General(it.1 as u8)).collect();
        let (defs, uses) = row.fields.split_at(row.defs);
        let [flags_written, flags_read] = [defs, uses].map(|fields| {
            fields.iter().find_map(|field| match field.kind {
                OperandKind::Implicit(width) if width != ACCUMULATOR => Some(width),
                _ => None,
            })
        });
        let (Registers { results, operands }, branches) =
            (self, row.behaviour == Behaviour::Branch);
        Some(Encoded { word, results, operands, never_zero, flags_read, flags_written, branches })
    }
}

/// `value`, if it has at most so many bits and no sign.
pub(crate) fn unsigned(value: i64, bits: u32) -> Option<u32> {
    u32::try_from(value).ok().filter(|it| it >> bits == 0)
}

/// The word that has `pattern`, with `operands` in the slots that follow the results.
pub(crate) fn assemble(
    set: &InstructionSet,
    (pattern, slots): (u32, &[Slot]),
    operands: &[SelectedOperand],
) -> Option<Encoded> {
    use SelectedOperand::{Block, Number, Value};
    let (mut word, mut registers, mut operands) = (pattern, Registers::default(), operands.iter());
    for &slot in slots {
        if let Slot::Def(bank, factor) = slot {
            word |= u32::from(registers.add(bank, true)) * factor;
            continue;
        }
        word |= match (slot, *operands.next()?) {
            (Slot::Use(Bank::Accumulator, _), Value) => {
                registers.add(Bank::Accumulator, false);
                0
            }
            (Slot::Use(bank, position), Value) => u32::from(registers.add(bank, false)) << position,
            (Slot::Tied, Value) => registers.tie().map(|()| 0)?,
            (Slot::Imm(position, bits), Number(value)) => unsigned(value, bits)? << position,
            (Slot::Coded(encode), Number(value)) => encode(value)?,
            (Slot::Target, Block) => 0,
            _ => return None,
        };
    }
    operands.next().is_none().then(|| registers.of_word(set, word))?
}
