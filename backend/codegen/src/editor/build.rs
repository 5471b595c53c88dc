//! Shorthands for building generic instructions, shared by steps, translation and call lowering.

use super::Editor;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Access, Function, Inst, InstData, Opcode, Operand, Position, Reg, Type};
use lockstep_ir::{Bits, Op, Predicate};
use smallvec::SmallVec;

pub(crate) type Regs = SmallVec<[Reg; 4]>;

/// Somewhere to put instructions.
pub(crate) trait Build {
    fn function(&self) -> &Function;
    fn new_reg(&mut self, ty: Type) -> Reg;
    fn put(&mut self, data: InstData) -> Inst;

    fn build(
        &mut self,
        opcode: impl Into<Opcode>,
        ty: Type,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Reg {
        let result = self.new_reg(ty);
        self.put(InstData::new(opcode, &[result], operands));
        result
    }

    fn op(&mut self, op: Op, ty: Type, operands: &[Reg]) -> Reg {
        self.build(op, ty, operands.iter().map(|&reg| reg.into()))
    }

    fn bits(&mut self, bits: Bits) -> Reg {
        self.build(Opcode::Constant, Type::Scalar(bits.width()), [bits.into()])
    }

    fn number(&mut self, width: u32, value: u64) -> Reg {
        self.bits(Bits::new(width, value))
    }

    fn unary(&mut self, op: Op, a: Reg) -> Reg {
        self.op(op, self.function().ty(a), &[a])
    }

    fn binary(&mut self, op: Op, a: Reg, b: Reg) -> Reg {
        self.op(op, self.function().ty(a), &[a, b])
    }

    fn with_bits(&mut self, op: Op, a: Reg, bits: Bits) -> Reg {
        let b = self.bits(bits);
        self.binary(op, a, b)
    }

    fn with_number(&mut self, op: Op, a: Reg, value: u64) -> Reg {
        self.with_bits(op, a, Bits::new(self.function().width(a), value))
    }

    /// A shift, left out if it is by nothing.
    fn shift(&mut self, op: Op, a: Reg, amount: u32) -> Reg {
        if amount == 0 { a } else { self.with_number(op, a, amount.into()) }
    }

    /// An operation of `Shape::InRegister`, left out if `count` is the whole width.
    fn in_register(&mut self, op: Op, a: Reg, count: u32) -> Reg {
        let ty = self.function().ty(a);
        if count == ty.width() {
            a
        } else {
            self.build(op, ty, [a.into(), Bits::new(ty.width(), count.into()).into()])
        }
    }

    /// A compare whose result has `width` bits.
    fn compare(&mut self, width: u32, predicate: Predicate, a: Reg, b: Reg) -> Reg {
        self.op(Op::ICmp(predicate), Type::Scalar(width), &[a, b])
    }

    fn compare_with(&mut self, width: u32, predicate: Predicate, a: Reg, bits: Bits) -> Reg {
        let b = self.build(Opcode::Constant, self.function().ty(a), [bits.into()]);
        self.compare(width, predicate, a, b)
    }

    fn select(&mut self, condition: Reg, then: Reg, otherwise: Reg) -> Reg {
        self.op(Op::Select, self.function().ty(then), &[condition, then, otherwise])
    }

    /// An operation whose second result, of `width` bits, is a carry or an overflow.
    fn overflowing(&mut self, op: Op, width: u32, operands: &[Reg]) -> [Reg; 2] {
        let results =
            [self.new_reg(self.function().ty(operands[0])), self.new_reg(Type::Scalar(width))];
        self.put(InstData::new(op, &results, operands.iter().map(|&reg| reg.into())));
        results
    }

    /// Truncates, extends as stated, or does nothing.
    fn resize(&mut self, a: Reg, width: u32, extension: Extension) -> Reg {
        match self.function().width(a) {
            from if from == width => a,
            from if from > width => self.op(Op::Trunc, Type::Scalar(width), &[a]),
            _ => self.op(
                [Op::AnyExt, Op::ZExt, Op::SExt][extension as usize],
                Type::Scalar(width),
                &[a],
            ),
        }
    }

    /// Least significant first.
    fn merge(&mut self, parts: &[Reg]) -> Reg {
        let width = parts.iter().map(|&part| self.function().width(part)).sum();
        if let [only] = parts { *only } else { self.op(Op::Merge, Type::Scalar(width), parts) }
    }

    /// The parts of `width` bits, least significant first.
    fn unmerge(&mut self, a: Reg, width: u32) -> Regs {
        let count = self.function().width(a) / width;
        if count == 1 {
            return Regs::from_slice(&[a]);
        }
        let parts: Regs = (0..count).map(|_| self.new_reg(Type::Scalar(width))).collect();
        self.put(InstData::new(Op::Unmerge, &parts, [a.into()]));
        parts
    }

    fn offset(&mut self, address: Reg, bytes: u64) -> Reg {
        if bytes == 0 { address } else { self.with_number(Op::PtrAdd, address, bytes) }
    }

    fn load(&mut self, ty: Type, extension: Extension, address: Reg, access: Access) -> Reg {
        let extension = if ty.width() > access.bytes * 8 { extension } else { Extension::None };
        let result = self.new_reg(ty);
        self.put(InstData {
            access: Some(access),
            ..InstData::new(Opcode::Load(extension), &[result], [address.into()])
        });
        result
    }

    fn store(&mut self, value: Reg, address: Reg, access: Access) {
        self.put(InstData {
            access: Some(access),
            ..InstData::new(Opcode::Store, &[], [value.into(), address.into()])
        });
    }
}

impl Build for Editor<'_> {
    fn function(&self) -> &Function {
        self
    }

    fn new_reg(&mut self, ty: Type) -> Reg {
        self.function.new_reg(ty)
    }

    fn put(&mut self, data: InstData) -> Inst {
        self.insert(data)
    }
}

/// Builds outside any step.
pub(crate) struct Cursor<'a> {
    pub function: &'a mut Function,
    pub position: Position,
}

impl Build for Cursor<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn new_reg(&mut self, ty: Type) -> Reg {
        self.function.new_reg(ty)
    }

    fn put(&mut self, data: InstData) -> Inst {
        self.function.insert(self.position, data)
    }
}
