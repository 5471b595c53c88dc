//! Untyped memory: buffers that are read and written at any offset, width and alignment.
//!
//! Every pointer carries how many bytes lie behind it, and no access goes further. Buffers start
//! initialized and receive only exact whole bytes, so whatever is loaded from them is exact.

use super::builder::{Builder, Int, Trust};
use lockstep_ir::llvm::{
    Access, Attributes, Constant, ConstantExpr, Global, InstKind, Linkage, MemoryOp, Param, Symbol,
    Type, Value, VarId, Variable,
};
use lockstep_ir::{Bits, Flags, Op, Predicate};
use std::sync::Arc;

const BYTE: Type = Type::Int(8);

#[derive(Clone)]
pub(super) struct Pointer {
    pub value: Value,
    pub size: u32,
    pub align: u32,
    /// Whether it is a whole buffer on this function's stack, which no run compares by itself.
    on_stack: bool,
}

impl Pointer {
    pub fn new(value: Value, size: u32, align: u32) -> Pointer {
        Pointer { value, size, align, on_stack: false }
    }

    /// What is known after a step of a multiple of `stride`, by at most `distance`.
    fn advanced(&self, value: Value, distance: u32, stride: u32) -> Pointer {
        Pointer::new(value, self.size - distance, 1 << (self.align | stride).trailing_zeros())
    }
}

pub(super) fn constant_offset(base: Constant, offset: u32) -> Constant {
    if offset == 0 {
        return base;
    }
    Constant::Expr(Arc::new(ConstantExpr {
        kind: InstKind::GetElementPtr(BYTE),
        flags: Flags::empty(),
        ty: Type::Ptr,
        operands: vec![base, Constant::Int(Bits::new(32, offset.into()))],
    }))
}

impl Builder<'_> {
    pub fn add_variable(
        &mut self,
        initializer: Constant,
        constant: bool,
        align: Option<u32>,
    ) -> VarId {
        let linkage = self.dice.pick(&[Linkage::Internal, Linkage::External, Linkage::External]);
        let mut symbol = Symbol::new(&format!("g{}", self.module.variables.len()), linkage);
        symbol.dso_local = linkage == Linkage::External && self.dice.percent(50);
        symbol.align = align.map(u64::from);
        let (ty, initializer) = (initializer.ty(), Some(initializer));
        self.module.variables.push(Variable {
            symbol,
            ty,
            constant,
            initializer,
            unsupported: None,
        })
    }

    pub fn global(
        &mut self,
        initializer: Constant,
        constant: bool,
        align: Option<u32>,
    ) -> Constant {
        Constant::Global(Global::Variable(self.add_variable(initializer, constant, align)))
    }

    /// Passes a constant pointer through a variable, so that data needs a relocation.
    pub fn through_memory(&mut self, pointer: Constant) -> Value {
        let constant = self.dice.percent(50);
        let cell = self.global(pointer, constant, None);
        let access = Access { align: None, volatile: false };
        self.emit(InstKind::Load(access), Type::Ptr, [Value::Constant(cell)])
    }

    fn data(&mut self, size: u32, align: u32, constant: bool) -> Constant {
        let bytes = (0..size).map(|_| self.dice.random_bits(8).byte(0)).collect();
        self.global(Constant::Bytes(bytes), constant, Some(align))
    }

    fn new_buffer(&mut self, least: u32) -> Pointer {
        let size = least + self.dice.pick(&[0, 0, 1, 3, 8, 16, 32]);
        let align = self.dice.pick(&[1, 2, 4, 8, 8, 16]);
        // A far offset is out of reach of an instruction's immediate field.
        let far =
            if self.dice.percent(6) { self.dice.pick(&[240, 4080, 4096, 32752, 65536]) } else { 0 };
        let buffer = match self.dice.below(3) {
            0 => Pointer::new(Value::Constant(self.data(size, align, false)), size, align),
            1 => {
                let dereferenceable = size.into();
                let attributes = Attributes {
                    dereferenceable,
                    align: Some(align.into()),
                    ..Attributes::default()
                };
                Pointer::new(self.add_parameter(Param { ty: Type::Ptr, attributes }), size, align)
            }
            _ => self.in_prologue(|this| {
                let align = if this.dice.percent(4) { 64 } else { align };
                let whole = Pointer::new(
                    this.alloca(Type::array((far + size).into(), BYTE), align),
                    far + size,
                    align,
                );
                let buffer = this.offset(&whole, far);
                let source = Value::Constant(this.data(size, 1, true));
                this.copy(
                    MemoryOp::Copy,
                    &buffer,
                    &Pointer::new(source, size, 1),
                    Int::number(32, size),
                );
                Pointer { on_stack: true, ..buffer }
            }),
        };
        self.frame.objects.push(buffer.clone());
        buffer
    }

    pub fn alloca(&mut self, ty: Type, align: u32) -> Value {
        self.emit(InstKind::Alloca { ty, count: 1, align: align.into() }, Type::Ptr, [])
    }

    /// Copies the stack's buffers to where a run compares them.
    pub fn publish_stack(&mut self) {
        let buffers: Vec<_> =
            self.frame.objects.iter().filter(|buffer| buffer.on_stack).cloned().collect();
        for buffer in buffers {
            let slot = self.output_slot(buffer.size);
            self.copy(MemoryOp::Copy, &slot, &buffer, Int::number(32, buffer.size));
        }
    }

    /// A pointer to at least `size` bytes, most often into a buffer that is in use.
    pub fn pointer(&mut self, size: u32) -> Pointer {
        let known = self.frame.pointers.iter().chain(&self.frame.objects);
        let fitting: Vec<&Pointer> = known.filter(|pointer| pointer.size >= size).collect();
        let base = if fitting.is_empty() || self.dice.percent(15) {
            self.new_buffer(size)
        } else {
            self.dice.pick(&fitting).clone()
        };
        let room = base.size - size;
        match self.dice.below(6) {
            0 | 1 => base,
            2 => self.indexed(&base, room, size),
            3 => {
                let offset = self.dice.between(0, room);
                self.offset(&base, offset)
            }
            _ => {
                let offset = self.dice.between(0, room / size) * size;
                self.offset(&base, offset)
            }
        }
    }

    pub fn aligned_pointer(&mut self, size: u32, align: u32) -> Value {
        let pointer = self.pointer(size);
        if pointer.align >= align {
            pointer.value
        } else {
            Value::Constant(self.data(size, align, false))
        }
    }

    pub fn offset(&mut self, base: &Pointer, offset: u32) -> Pointer {
        let value = match &base.value {
            unchanged if offset == 0 => unchanged.clone(),
            Value::Constant(constant) if self.dice.percent(60) => {
                Value::Constant(constant_offset(constant.clone(), offset))
            }
            // Out of the buffer and back, which only a `getelementptr` without flags allows.
            _ if self.dice.percent(10) => {
                let detour = self.dice.constant(32).ashr(1);
                let back = &Bits::new(32, offset.into()) - &detour;
                [detour, back].into_iter().fold(base.value.clone(), |from, step| {
                    self.emit(InstKind::GetElementPtr(BYTE), Type::Ptr, [from, Value::int(step)])
                })
            }
            _ => {
                let index = Int::number(self.dice.pick(&[32, 64]), offset);
                self.element(BYTE, [base.value.clone(), index.value])
            }
        };
        base.advanced(value, offset, offset)
    }

    /// A `getelementptr` that stays in bounds.
    pub fn element(&mut self, ty: Type, operands: impl IntoIterator<Item = Value>) -> Value {
        let inbounds = Flags::INBOUNDS | Flags::NUSW;
        let flags = self.dice.pick(&[Flags::empty(), inbounds, inbounds | Flags::NUW]);
        self.emit_flagged(InstKind::GetElementPtr(ty), flags, Type::Ptr, operands)
    }

    /// An index from 0 to at most `last` that depends on the inputs.
    pub fn index(&mut self, last: u32) -> Int {
        let width = self.dice.pick(&[8, 16, 32, 32, 32, 64, 64]);
        let value = self.exact(width);
        let index = self.with_number(Op::And, &value, (1u32 << (last.min(127) + 1).ilog2()) - 1);
        if self.dice.percent(40) { self.resize(index, 64) } else { index }
    }

    fn indexed(&mut self, base: &Pointer, room: u32, size: u32) -> Pointer {
        let stride = self.dice.pick(&[size, size, size, 1, 3, 4]);
        let index = self.index(room / stride);
        let value =
            self.element(Type::array(stride.into(), BYTE), [base.value.clone(), index.value]);
        base.advanced(value, room / stride * stride, stride)
    }

    fn access(&mut self, pointer: &Pointer) -> Access {
        let align = if self.dice.percent(12) { 1 } else { pointer.align };
        Access { align: Some(align.into()), volatile: self.dice.percent(4) }
    }

    pub fn load_from(&mut self, pointer: &Pointer, width: u32) -> Int {
        let kind = InstKind::Load(self.access(pointer));
        Int::exact(self.emit(kind, Type::Int(width), [pointer.value.clone()]), width)
    }

    pub fn store_to(&mut self, pointer: &Pointer, int: &Int) {
        let kind = InstKind::Store(self.access(pointer));
        self.emit(kind, Type::Void, [int.value.clone(), pointer.value.clone()]);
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

    fn copy(&mut self, op: MemoryOp, to: &Pointer, from: &Pointer, length: Int) {
        let (destination_align, source_align) = (to.align.into(), from.align.into());
        let kind = InstKind::Memory { op, destination_align, source_align, volatile: false };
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
