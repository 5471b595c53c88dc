//! Atomics, in terms of the loads, stores and strong compare-and-exchange that the hardware has.
//!
//! Any other update is a loop around a compare-and-exchange, of the whole word where the hardware
//! has none so small. What is wider than it can do goes to the `__atomic` library.

use super::Lowering;
use crate::editor::{Build, Regs, symbol_operand};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{
    Access, Inst, InstData, Opcode, Operand, Position, Reach, Reg, SlotData, Type,
};
use lockstep_ir::{Atomic, Bits, Effect, Op, Ordering, Predicate};

/// The memory that an atomic works on.
#[derive(Clone, Copy)]
struct Cell {
    address: Reg,
    bytes: u32,
    ordering: Ordering,
}

/// `memory_order`, as C numbers it.
fn c_order(ordering: Ordering) -> u64 {
    [0, 2, 3, 4, 5][ordering as usize]
}

impl Lowering<'_> {
    pub(super) fn atomic(&mut self, inst: Inst, atomic: Atomic, ordering: Ordering) {
        let data = self.at.function[inst].clone();
        let bytes = data.access.map_or(0, |access| access.bytes);
        let cell = Cell { address: data.reg(0), bytes, ordering };
        let fit = |reg| {
            let bits = self.at.bits_of(reg);
            self.at.resize(bits, 8 * bytes, Extension::Zero)
        };
        let values: Regs = data.uses().skip(1).map(fit).collect();
        let Some(ty) = data.defs.first().map(|&reg| self.at.function.ty(reg)) else {
            self.primitive(cell, Atomic::Store, &values);
            return self.at.remove(inst, &[]);
        };
        let old = match atomic {
            Atomic::Load => self.primitive(cell, atomic, &[]),
            Atomic::CompareExchange if bytes >= self.convention.least_exchange => {
                self.primitive(cell, atomic, &values)
            }
            _ => self.update(inst, cell, &|this, old| this.updated(atomic, ty, old, &values)),
        };
        let fitted = self.at.resize(old, ty.width(), Extension::Zero);
        let mut results = Regs::from_slice(&[self.at.bits_as(fitted, ty)]);
        if data.defs.len() > 1 {
            results.push(self.at.compare(1, Predicate::Eq, old, values[0]));
        }
        self.at.remove(inst, &results);
    }

    /// What `atomic` stores where `old` was.
    fn updated(&mut self, atomic: Atomic, ty: Type, old: Reg, values: &[Reg]) -> Reg {
        match atomic {
            Atomic::CompareExchange => {
                let is_expected = self.at.compare(1, Predicate::Eq, old, values[0]);
                self.at.select(is_expected, values[1], old)
            }
            Atomic::Nand => {
                let both = self.at.binary(Op::And, old, values[0]);
                self.at.with_bits(
                    planted!("nand-is-and", Op::And, Op::Xor),
                    both,
                    Bits::ones(self.at.function.width(old)),
                )
            }
            Atomic::Update(op) if ty.is_float() => {
                let [a, b] = [old, values[0]].map(|bits| self.at.cast(bits, ty));
                let new = self.at.binary(op, a, b);
                self.at.as_integer(new)
            }
            Atomic::Update(op) => self.at.binary(op, old, values[0]),
            _ => values[0],
        }
    }

    /// Replaces the cell's value by `change` of it, in a loop before `inst`. Gives the old value.
    fn update(&mut self, inst: Inst, cell: Cell, change: &dyn Fn(&mut Self, Reg) -> Reg) -> Reg {
        if cell.bytes < self.convention.least_exchange {
            return self.update_within_word(inst, cell, change);
        }
        // A wrong first guess costs one more round, and tells the truth.
        let guess = self.at.number(8 * cell.bytes, 0);
        let (before, round) = (self.at.function.block_of(inst), self.at.function.new_block());
        let after = self.at.split_block(inst);
        self.at.position = Position::End(before);
        self.at.put(InstData::new(Opcode::Jump, &[], [round.into()]));

        self.at.position = Position::End(round);
        let old = self.at.new_reg(Type::Scalar(8 * cell.bytes));
        let new = change(self, old);
        let seen = self.primitive(cell, Atomic::CompareExchange, &[old, new]);
        let stored = self.at.compare(1, Predicate::Eq, seen, old);
        self.at.put(InstData::new(
            Opcode::Branch,
            &[],
            [stored.into(), after.into(), round.into()],
        ));
        self.at.position = self.at.function.first(round).map_or(self.at.position, Position::Before);
        let incoming = [guess.into(), before.into(), seen.into(), round.into()];
        self.at.put(InstData::new(Opcode::Phi, &[old], incoming));
        self.at.position = self.at.function.first(after).map_or(self.at.position, Position::Before);
        seen
    }

    fn update_within_word(
        &mut self,
        inst: Inst,
        cell: Cell,
        change: &dyn Fn(&mut Self, Reg) -> Reg,
    ) -> Reg {
        let (bytes, width) = (self.convention.least_exchange, 8 * cell.bytes);
        let address = self.at.bits_of(cell.address);
        let mut inside = self.at.with_number(Op::And, address, (bytes - 1).into());
        let start = self.at.binary(Op::Xor, address, inside);
        if self.at.function.isa.layout.big_endian {
            inside = self.at.with_number(Op::Xor, inside, (bytes - cell.bytes).into());
        }
        let shift = self.at.shift(Op::Shl, inside, 3);
        let shift = self.at.resize(shift, 8 * bytes, Extension::Zero);
        let field = |this: &mut Self, word: Reg| {
            let lowered = this.at.binary(Op::LShr, word, shift);
            this.at.resize(lowered, width, Extension::None)
        };
        let address = self.at.bits_as(start, self.at.function.pointer_type());
        let word = self.update(inst, Cell { address, bytes, ..cell }, &|this, word| {
            let old = field(this, word);
            let new = change(this, old);
            let flips = this.at.binary(Op::Xor, old, new);
            let flips = this.at.resize(flips, 8 * bytes, Extension::Zero);
            let flips = this.at.binary(Op::Shl, flips, shift);
            this.at.binary(Op::Xor, word, flips)
        });
        field(self, word)
    }

    /// A load, a store or a compare-and-exchange. Gives the old value; a store gives its own.
    fn primitive(&mut self, cell: Cell, atomic: Atomic, values: &[Reg]) -> Reg {
        if cell.bytes > self.convention.widest_exchange {
            return self.by_library(cell, atomic, values);
        }
        let wide = (8 * cell.bytes).max(32);
        let part = wide.min(self.word());
        let mut operands = vec![Operand::Reg(cell.address)];
        for &value in values {
            let value = self.at.resize(value, wide, Extension::Zero);
            operands.extend(self.at.unmerge(value, part).into_iter().map(Operand::Reg));
        }
        let count = if atomic == Atomic::Store { 0 } else { wide / part };
        let parts: Regs = (0..count).map(|_| self.at.new_reg(Type::Scalar(part))).collect();
        self.at.put(InstData {
            access: Some(Access { bytes: cell.bytes, align: cell.bytes, volatile: true }),
            ..InstData::new(Effect::Atomic(atomic, cell.ordering), &parts, operands)
        });
        if parts.is_empty() {
            return values[0];
        }
        let old = self.at.merge(&parts);
        self.at.resize(old, 8 * cell.bytes, Extension::None)
    }

    fn by_library(&mut self, cell: Cell, atomic: Atomic, values: &[Reg]) -> Reg {
        let (ty, order) =
            (Type::Scalar(8 * cell.bytes), self.at.number(32, c_order(cell.ordering)));
        match atomic {
            Atomic::Load => {
                let old = self.at.new_reg(ty);
                self.call_library("load", cell, &[order], &[old]);
                old
            }
            Atomic::Store => {
                self.call_library("store", cell, &[values[0], order], &[]);
                values[0]
            }
            _ => {
                let on_failure = self.at.number(32, c_order(cell.ordering.on_failure()));
                let access = Access { bytes: cell.bytes, align: 8, volatile: false };
                let expected = self.at.new_slot(SlotData::local(cell.bytes.into(), 8));
                self.at.store(values[0], expected, access);
                let arguments = [expected, values[1], order, on_failure];
                self.call_library("compare_exchange", cell, &arguments, &[]);
                self.at.load(ty, Extension::None, expected, access)
            }
        }
    }

    /// The call is lowered later, with the others.
    fn call_library(&mut self, stem: &str, cell: Cell, arguments: &[Reg], results: &[Reg]) {
        let callee = symbol_operand(format!("__atomic_{stem}_{}", cell.bytes), Reach::Far);
        let places = 1 + arguments.len() + results.len();
        let operands = [callee, cell.address.into()]
            .into_iter()
            .chain(arguments.iter().map(|&reg| reg.into()))
            .chain(std::iter::repeat_n(Operand::Passing(Box::default()), places));
        self.at.put(InstData::new(Opcode::Call, results, operands));
    }
}
