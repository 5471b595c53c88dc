//! Untyped buffers, and pointers into them.
//!
//! Every pointer carries how many bytes lie behind it, and no access goes further. Buffers start
//! initialized and receive only exact whole bytes, so whatever is loaded from them is exact.

use super::Features;
use super::builder::{Builder, Int};
use lockstep_ir::llvm::{
    Access, Attributes, Constant, ConstantExpr, Global, InstKind, Linkage, MemoryOp, Param, Symbol,
    Type, Value, VarId, Variable,
};
use lockstep_ir::{Bits, Flags, Op};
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
    pub fn advanced(&self, value: Value, distance: u32, stride: u32) -> Pointer {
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

/// No convention aligns an argument to more than the stack, which is 8 bytes on MIPS.
pub(super) fn by_value(size: u32, align: u32) -> Param {
    let (byval, align) = (Some(Type::array(size.into(), BYTE)), Some(align.min(8).into()));
    Param { ty: Type::Ptr, attributes: Attributes { byval, align, ..Attributes::default() } }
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

    pub fn data(&mut self, size: u32, align: u32, constant: bool) -> Constant {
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
            0 if self.mix.habits.contains(Features::THREAD_LOCALS) => {
                self.thread_local(size, align)
            }
            1 if self.mix.habits.contains(Features::BYVAL) && self.dice.percent(50) => {
                return self.receive_copy(by_value(size, align));
            }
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

    /// Its address is no constant, so that no initializer can come to hold it.
    fn thread_local(&mut self, size: u32, align: u32) -> Pointer {
        let variable = self.data(size, align, false);
        self.module.variables.values_mut().last().expect("it was added").symbol.thread_local = true;
        let address = self.in_prologue(|this| {
            this.emit(InstKind::Op(Op::Copy), Type::Ptr, [Value::Constant(variable)])
        });
        Pointer::new(address, size, align)
    }

    /// Adds a `byval` parameter, whose object is a buffer on the stack.
    pub fn receive_copy(&mut self, param: Param) -> Pointer {
        let (size, align) = self.extent(&param.attributes);
        let buffer =
            Pointer { on_stack: true, ..Pointer::new(self.add_parameter(param), size, align) };
        self.frame.objects.push(buffer.clone());
        buffer
    }

    /// The size and the alignment that a pointer parameter needs.
    pub fn extent(&self, attributes: &Attributes) -> (u32, u32) {
        let copied = attributes.byval.as_ref().map(|ty| self.rules.target.layout().size(ty));
        (copied.unwrap_or(attributes.dereferenceable) as u32, attributes.align.unwrap_or(1) as u32)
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
                let outside = self.byte_offset(base.value.clone(), Value::int(detour));
                self.byte_offset(outside, Value::int(back))
            }
            _ => {
                let index = Int::number(self.dice.pick(&[32, 64]), offset);
                self.element(BYTE, [base.value.clone(), index.value])
            }
        };
        base.advanced(value, offset, offset)
    }

    /// A `getelementptr` that may leave its object.
    pub fn byte_offset(&mut self, base: Value, offset: Value) -> Value {
        self.emit(InstKind::GetElementPtr(BYTE), Type::Ptr, [base, offset])
    }

    /// The same value, in a way that the backend cannot see through.
    pub fn concealed(&mut self, value: Value, ty: Type) -> Value {
        let slot = self.in_prologue(|this| this.alloca(ty.clone(), 16));
        let access = Access { align: None, volatile: true };
        self.emit(InstKind::Store(access), Type::Void, [value, slot.clone()]);
        self.emit(InstKind::Load(access), ty, [slot])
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

    pub fn indexed(&mut self, base: &Pointer, room: u32, size: u32) -> Pointer {
        let stride = self.dice.pick(&[size, size, size, 1, 3, 4]);
        let index = self.index(room / stride);
        let value =
            self.element(Type::array(stride.into(), BYTE), [base.value.clone(), index.value]);
        base.advanced(value, room / stride * stride, stride)
    }
}
