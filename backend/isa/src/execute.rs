//! Runs one instruction on a processor, in any domain.
//!
//! A row's meaning goes from the values of its operands to those of its results. This adds what is
//! the same for every row: which registers those are, the zero register, what becomes of the rest of
//! a register that is wider than a result, and where a conditional branch goes.

use crate::field::{FLOAT, Field};
use crate::instruction::Instruction;
use crate::set::{FloatRegisters, InstructionSet};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Machine, OperandKind, Processor, Register, Transfer, execute_row};

impl Field {
    /// The register that this field names when it has `value`.
    pub fn register(&self, value: i64) -> Option<Register> {
        match self.kind {
            OperandKind::Reg(_) => Some(Register::General(value as u8)),
            OperandKind::Float(_) => Some(Register::Float(value as u8 - FLOAT)),
            OperandKind::Implicit(width) => Some(Register::Implicit(width)),
            _ => None,
        }
    }
}

impl InstructionSet {
    /// Does to `p` what `instruction` does, and gives the condition under which that is undefined.
    /// Unless `p` is told of a transfer that is taken, the next word follows.
    ///
    /// # Panics
    ///
    /// If the row has a symbol or a slot, and `symbol` does not give its value. For a relocated row
    /// that is what the relocation computes, before it is cut to fit the word.
    pub fn execute<P: Machine + Processor>(
        &self,
        p: &P,
        instruction: &Instruction,
        symbol: Option<&P::Value>,
    ) -> P::Value {
        let (row, size) = (instruction.row, instruction.operands.size);
        let input = |(field, value): (&Field, i64)| match (field.register(value), field.kind) {
            (Some(register), _) => self.read(p, register, field.width(size)),
            (_, OperandKind::Symbol | OperandKind::Slot) => {
                symbol.expect("the row's symbol is given").clone()
            }
            (_, OperandKind::Block) => {
                let distance = p.constant(Bits::from_i64(self.isa.layout.pointer_width, value));
                p.add(&p.read(Register::ProgramCounter), &distance)
            }
            _ => p.constant(Bits::from_i64(field.width(size), value)),
        };
        let inputs: Vec<P::Value> = instruction.fields().skip(row.defs).map(input).collect();
        let fields = &instruction.operands.values[..row.fields.len()];
        let done = execute_row(p, row.semantics, size, fields, &inputs);
        if let Some(width) = row.clobbers {
            p.write(Register::Implicit(width), &p.arbitrary(width));
        }
        for ((field, value), result) in instruction.fields().zip(&done.results) {
            self.write(p, field.register(value).expect("a result is a register"), result);
        }
        if let Some(taken) = done.taken {
            let displaced = row.displacement().map(|(target, _)| &inputs[target - row.defs]);
            p.transfer(
                Transfer::Jump,
                &taken,
                displaced.or(symbol).expect("a branch has a target"),
            );
        }
        done.undefined
    }

    fn read<P: Processor>(&self, p: &P, register: Register, width: u32) -> P::Value {
        match (register, self.float_registers) {
            (Register::General(number), _) if number == self.zero => p.number(width, 0),
            (Register::Float(number), FloatRegisters::Paired) if number % 2 == 1 => {
                p.extract(&p.read(Register::Float(number - 1)), width, width)
            }
            _ => p.resize(&p.read(register), width),
        }
    }

    fn write<P: Processor>(&self, p: &P, register: Register, value: &P::Value) {
        let whole = self.width(register);
        match (register, whole - p.width(value), self.float_registers) {
            (Register::General(number), ..) if number == self.zero => {}
            (Register::Float(_), rest @ 1.., FloatRegisters::Even) => {
                p.write(register, &p.concat(&p.arbitrary(rest), value))
            }
            (Register::Float(number), half @ 1.., FloatRegisters::Paired) => {
                let other = &self.read(p, Register::Float(number ^ 1), half);
                let (high, low) = if number % 2 == 1 { (value, other) } else { (other, value) };
                p.write(Register::Float(number & !1), &p.concat(high, low))
            }
            _ => p.write(register, &p.resize(value, whole)),
        }
    }
}
