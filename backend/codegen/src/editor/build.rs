//! Shorthands for building generic instructions, shared by steps, translation and call lowering.

use super::Editor;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{
    Access, Function, Inst, InstData, Opcode, Operand, Reach, Reg, Slot, SlotData, SymbolRef, Type,
};
use lockstep_ir::vector::{Mask, VectorOp};
use lockstep_ir::{Bits, Op, Predicate};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) type Regs = SmallVec<[Reg; 4]>;

/// The operand for the start of what `name` names.
pub(crate) fn symbol_operand(name: impl Into<Arc<str>>, reach: Reach) -> Operand {
    Operand::Symbol(Arc::new(SymbolRef { name: name.into(), offset: 0, reach }))
}

/// Somewhere to put instructions.
pub(crate) trait Build {
    fn function(&self) -> &Function;
    fn new_reg(&mut self, ty: Type) -> Reg;
    fn push_slot(&mut self, data: SlotData) -> Slot;
    fn put(&mut self, data: InstData) -> Inst;

    #[inline]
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
        self.typed_bits(Type::Scalar(bits.width()), bits)
    }

    fn typed_bits(&mut self, ty: Type, bits: Bits) -> Reg {
        self.build(Opcode::Constant, ty, [bits.into()])
    }

    /// A bitcast, left out if `a` has that type.
    fn cast(&mut self, a: Reg, ty: Type) -> Reg {
        if self.function().ty(a) == ty { a } else { self.op(Op::Bitcast, ty, &[a]) }
    }

    /// The bits of anything but a pointer.
    fn as_integer(&mut self, a: Reg) -> Reg {
        self.cast(a, Type::Scalar(self.function().width(a)))
    }

    /// As [`Build::as_integer`], but a pointer gives its address.
    fn bits_of(&mut self, a: Reg) -> Reg {
        match self.function().ty(a) {
            Type::Pointer(width) => self.op(Op::PtrToInt, Type::Scalar(width), &[a]),
            _ => self.as_integer(a),
        }
    }

    /// Undoes [`Build::bits_of`].
    fn bits_as(&mut self, bits: Reg, ty: Type) -> Reg {
        if ty.is_pointer() { self.op(Op::IntToPtr, ty, &[bits]) } else { self.cast(bits, ty) }
    }

    /// If `ty` is no vector, its one lane.
    fn build_vector(&mut self, ty: Type, lanes: &[Reg]) -> Reg {
        let operands = lanes.iter().map(|&lane| lane.into());
        if ty.is_vector() { self.build(VectorOp::Build, ty, operands) } else { lanes[0] }
    }

    /// What is no vector is its own lane.
    fn split_vector(&mut self, a: Reg) -> Regs {
        let ty = self.function().ty(a);
        if !ty.is_vector() {
            return Regs::from_buf_and_len([a; 4], 1);
        }
        let lanes: Regs = (0..ty.lanes()).map(|_| self.new_reg(ty.lane())).collect();
        self.put(InstData::new(VectorOp::Split, &lanes, [a.into()]));
        lanes
    }

    fn zero(&mut self, ty: Type) -> Reg {
        self.typed_bits(ty, Bits::zero(ty.width()))
    }

    fn shuffle(&mut self, pair: [Reg; 2], mask: impl IntoIterator<Item = Option<u32>>) -> Reg {
        let mask = Mask::from_iter(mask);
        let ty = Type::vector(mask.len() as u32, self.function().ty(pair[0]).lane());
        self.build(VectorOp::Shuffle, ty, [pair[0].into(), pair[1].into(), Operand::Mask(mask)])
    }

    fn extract_lane(&mut self, vector: Reg, lane: u32) -> Reg {
        let (ty, index) = (self.function().ty(vector).lane(), self.number(32, lane.into()));
        self.build(VectorOp::Extract, ty, [vector.into(), index.into()])
    }

    fn insert_lane(&mut self, vector: Reg, value: Reg, lane: u32) -> Reg {
        let (ty, index) = (self.function().ty(vector), self.number(32, lane.into()));
        self.build(VectorOp::Insert, ty, [vector, value, index].map(Operand::Reg))
    }

    fn slot_address(&mut self, slot: Slot) -> Reg {
        self.build(Opcode::FrameIndex, self.function().pointer_type(), [Operand::Slot(slot)])
    }

    /// The address of a new object in the frame.
    fn new_slot(&mut self, data: SlotData) -> Reg {
        let slot = self.push_slot(data);
        self.slot_address(slot)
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
        let b = self.typed_bits(self.function().ty(a), bits);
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

    fn push_slot(&mut self, data: SlotData) -> Slot {
        self.function.slots.push(data)
    }

    #[inline]
    fn put(&mut self, data: InstData) -> Inst {
        self.insert(data)
    }
}
