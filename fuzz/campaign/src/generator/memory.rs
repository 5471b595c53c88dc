//! Statements that read and write untyped buffers, at any offset, width and alignment.

use super::builder::{Builder, Int, Trust};
use super::pointers::Pointer;
use super::views::Datum;
use lockstep_ir::llvm::{Access, InstKind, MemoryOp, Type, Value};
use lockstep_ir::{Bits, Op, Predicate};

impl Builder<'_> {
    fn access(&mut self, pointer: &Pointer) -> Access {
        let align = if self.dice.percent(12) { 1 } else { pointer.align };
        Access { align: Some(align.into()), volatile: self.dice.percent(4) }
    }

    pub fn load_as(&mut self, pointer: &Pointer, ty: &Type) -> Datum {
        let kind = InstKind::Load(self.access(pointer));
        Datum::exact(self.emit(kind, ty.clone(), [pointer.value.clone()]), ty.clone())
    }

    pub fn load_from(&mut self, pointer: &Pointer, width: u32) -> Int {
        let ty = self.disguise(width);
        let loaded = self.load_as(pointer, &ty);
        self.bits_of(loaded)
    }

    pub fn store_to(&mut self, pointer: &Pointer, int: &Int) {
        let ty = self.native(int).map_or_else(|| self.disguise(int.width), |native| native.ty);
        let (kind, value) = (InstKind::Store(self.access(pointer)), self.view(int, &ty).value);
        self.emit(kind, Type::Void, [value, pointer.value.clone()]);
    }

    fn access_size(&mut self) -> u32 {
        if self.dice.percent(50) { self.width().div_ceil(8) } else { self.dice.pick(&[1, 2, 4, 8]) }
    }

    pub fn load(&mut self) {
        let size = self.access_size();
        let pointer = self.pointer(size);
        let mut loaded = self.load_from(&pointer, 8 * size);
        for _ in 0..self.dice.pick(&[0, 0, 1, 1, 2]) {
            let width = self.dice.pick(&[16, 32, 32, 64, 64]);
            loaded = self.resize(loaded, width);
        }
        self.define(loaded);
    }

    pub fn store(&mut self) {
        let size = self.access_size();
        let (pointer, value) = (self.pointer(size), self.exact_or_constant(8 * size));
        self.store_to(&pointer, &value);
    }

    pub fn update_in_place(&mut self) {
        let size = if self.dice.percent(50) { self.dice.between(1, 9) } else { self.access_size() };
        let pointer = self.pointer(size);
        let old = self.load_from(&pointer, 8 * size);
        let op = self.dice.pick(&[Op::Or, Op::And, Op::Xor, Op::Add]);
        let change = self.dice.constant(8 * size);
        let new = self.binary(op, &old, &change.into());
        self.store_to(&pointer, &new);
    }

    /// Neighbouring places of one size: upwards, downwards, or with one out of order.
    fn pieces(&mut self) -> (u32, Vec<Pointer>) {
        let (size, count) = self.dice.pick(&[
            (1, 2),
            (1, 4),
            (1, 4),
            (1, 8),
            (1, 3),
            (2, 2),
            (2, 4),
            (4, 2),
            (8, 2),
        ]);
        let whole = self.pointer(size * count);
        let mut pieces: Vec<_> =
            (0..count).map(|index| self.offset(&whole, index * size)).collect();
        match self.dice.below(8) {
            0..3 => pieces.reverse(),
            3 => pieces.swap(0, 1),
            _ => {}
        }
        (8 * size, pieces)
    }

    pub fn load_pieces(&mut self) {
        let (width, places) = self.pieces();
        let mut parts = Vec::new();
        for place in &places {
            parts.push(self.load_from(place, width));
            if self.dice.percent(6) {
                self.store();
            }
        }
        if self.dice.percent(25) {
            return parts.into_iter().for_each(|part| self.define(part));
        }
        let whole = self.merge(&parts, (width * parts.len() as u32).next_power_of_two());
        self.define(whole);
    }

    pub fn store_pieces(&mut self) {
        let (width, places) = self.pieces();
        let whole = self.exact(width * places.len() as u32);
        let source = self.dice.below(5);
        for (index, place) in (0..).zip(&places) {
            let part = match source {
                0 => self.dice.constant(width).into(),
                1 => self.exact(width),
                // A truncation on the way hides bits that a merged store would write.
                2 if self.dice.percent(40) => {
                    let kept = self.dice.between(1, width);
                    let narrow = self.field(&whole, index * width, kept);
                    self.convert(Op::ZExt, &narrow, width)
                }
                _ => self.field(&whole, index * width, width),
            };
            self.store_to(place, &part);
            if self.dice.percent(6) {
                self.load();
            }
        }
    }

    pub fn copy(&mut self, op: MemoryOp, to: &Pointer, from: &Pointer, length: Int) {
        let (destination_align, source_align) = (to.align.into(), from.align.into());
        let kind = InstKind::Memory {
            op,
            destination_align,
            source_align,
            volatile: false,
            inline: false,
        };
        self.emit(kind, Type::Void, [to.value.clone(), from.value.clone(), length.value]);
    }

    /// `memcpy`, `memmove` or `memset`.
    pub fn block_operation(&mut self) {
        let size = if self.dice.percent(85) {
            self.dice.between(1, 17)
        } else {
            self.dice.between(18, 80)
        };
        let width = self.dice.pick(&[32, 64]);
        let length = if self.dice.percent(25) {
            let index = self.index(size);
            self.convert(Op::ZExt, &index, width)
        } else {
            Int::number(width, if self.dice.percent(3) { 0 } else { size })
        };
        let op = self.dice.pick(&[MemoryOp::Copy, MemoryOp::Move, MemoryOp::Set]);
        let to = self.pointer(size);
        let from = match op {
            MemoryOp::Set => Pointer::new(self.exact_or_constant(8).value, size, 1),
            MemoryOp::Move => self.pointer(size),
            // Only a new object is sure not to overlap.
            MemoryOp::Copy => {
                let align = self.dice.pick(&[1, 2, 4, 8]);
                Pointer::new(Value::Constant(self.data(size, align, true)), size, align)
            }
        };
        self.copy(op, &to, &from, length);
    }

    /// Pointers as values: chosen, loaded, compared and subtracted.
    pub fn pointer_arithmetic(&mut self) {
        let first = self.pointer(8);
        let other = self.indexed(&first, first.size - 4, 4);
        let pair = [first.value.clone(), other.value.clone()];
        match (self.dice.below(4), &first.value) {
            (0, Value::Constant(constant)) => {
                let value = self.through_memory(constant.clone());
                self.frame.pointers.push(first.advanced(value, 0, 0));
            }
            (1, _) => {
                let predicate = self.dice.pick(&Predicate::ALL[..6]);
                let value = self.emit(InstKind::Op(Op::ICmp(predicate)), Type::BOOL, pair);
                self.define(Int { value, width: 1, trust: Trust::Arbitrary });
            }
            (2, _) => {
                let width = self.dice.pick(&[16, 32, 64]);
                let [low, high] = pair.map(|pointer| {
                    let value = self.emit(InstKind::Op(Op::PtrToInt), Type::Int(width), [pointer]);
                    Int { value, width, trust: Trust::Arbitrary }
                });
                let distance = self.binary(Op::Sub, &high, &low);
                self.define(distance);
            }
            _ => {
                let (condition, second) = (self.condition(), self.pointer(4));
                let operands = [condition.value, other.value, second.value];
                let value = self.emit(InstKind::Op(Op::Select), Type::Ptr, operands);
                let chosen =
                    Pointer::new(value, other.size.min(second.size), other.align.min(second.align));
                self.frame.pointers.push(chosen);
            }
        }
        self.load();
    }

    /// A stack slot that lives from `lifetime.start` to `lifetime.end`, read before it is all written.
    pub fn scoped_slot(&mut self) {
        let slot = Pointer::new(self.in_prologue(|this| this.alloca(Type::Int(32), 4)), 4, 4);
        self.emit(InstKind::LifetimeStart, Type::Void, [slot.value.clone()]);
        let (old, field) = (self.load_from(&slot, 32), self.exact(32));
        let mask = Int::from(self.dice.constant(32));
        let inverse = self.binary(Op::Xor, &mask, &Bits::ones(32).into());
        let (kept, new) =
            (self.binary(Op::And, &old, &inverse), self.binary(Op::And, &field, &mask));
        let joined = self.binary(Op::Or, &kept, &new);
        self.store_to(&slot, &joined);
        let loaded = self.load_from(&slot, 32);
        self.emit(InstKind::LifetimeEnd, Type::Void, [slot.value]);
        self.define(Int { trust: Trust::Arbitrary, ..loaded });
    }
}
