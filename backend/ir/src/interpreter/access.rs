//! The instructions that make objects and access memory.

use super::events::{EventKind, Shape};
use super::execute::Execution;
use super::memory::{Kind, Place};
use super::packing::scalars;
use super::pages::{Byte, encode};
use super::scalar::{Origin, Scalar, Scalars};
use super::{Result, SetAside};
use crate::Op;
use crate::llvm::{Access, Attributes, Inst, InstId, MemoryOp, Type, Value};
use smallvec::smallvec;

/// What rounding may add to each alloca.
const SLACK: u64 = 16;
/// The bytes that live allocas may take together.
const MAX_STACK: u64 = 32 << 20;

impl Execution<'_, '_, '_> {
    pub fn alloca(&mut self, id: InstId, ty: &Type, count: u64, align: u64) -> Result<Scalar> {
        let size = self.memory.layout.size(ty).saturating_mul(count);
        let object = self.grow_stack(size, align)?;
        self.memory.objects[object].live = !self.frame.plan.marked.contains(&id);
        Ok(self.memory.pointer_to(object))
    }

    pub fn dynamic_alloca(
        &mut self,
        id: InstId,
        inst: &Inst,
        ty: &Type,
        align: u64,
    ) -> Result<Scalar> {
        let count = self.scalar(&inst.operands[0])?;
        let count = count.require("the size of an alloca", "the size of an alloca is poison")?;
        self.alloca(id, ty, count.to_u64().unwrap_or(u64::MAX), align)
    }

    /// Adds an object to the current frame.
    pub fn grow_stack(&mut self, size: u64, align: u64) -> Result<usize> {
        self.stack_size = self.stack_size.saturating_add(size).saturating_add(align + SLACK);
        if self.stack_size > MAX_STACK {
            return Err(SetAside::Limit("the size of the stack"));
        }
        let object = self.memory.allocate(size, align);
        self.allocas.push(object);
        Ok(object)
    }

    /// Frees all but the oldest `kept`.
    pub fn free_allocas(&mut self, kept: usize) {
        for index in self.allocas.drain(kept..) {
            let object = &self.memory.objects[index];
            self.stack_size -= object.size + object.align + SLACK;
            self.memory.set_live(index, false);
        }
    }

    pub fn access(&mut self, pointer: &Value, ty: &Type, access: Access) -> Result<Place> {
        let (pointer, layout) = (self.scalar(pointer)?, self.memory.layout);
        let align = access.align.unwrap_or_else(|| layout.align(ty));
        let place = self.memory.locate(&pointer, layout.store_size(ty), align)?;
        if let Kind::Variable(id) = self.memory.objects[place.object].kind
            && !self.memory.module.variables[id].symbol.is_internal()
        {
            self.last_exported = Some(place);
        }
        Ok(place)
    }

    pub fn load(&mut self, id: InstId, inst: &Inst, access: Access) -> Result<Scalars> {
        let (place, layout) =
            (self.access(&inst.operands[0], &inst.ty, access)?, self.memory.layout);
        if inst.ty.lanes().is_some() {
            // llc may read on to a boundary of the vector's alignment, so a buffer grows to that.
            let align = access.align.unwrap_or(u64::MAX).min(layout.align(&inst.ty));
            let pointer = self.scalar(&inst.operands[0])?;
            self.memory.reach(
                Origin::of(place.object),
                &pointer,
                layout.store_size(&inst.ty).next_multiple_of(align),
            );
        }
        self.memory.is_in_event = access.volatile;
        let mut values = Scalars::new();
        if inst.ty.is_aggregate() {
            for (offset, ty) in layout.leaves(&inst.ty) {
                values.extend(self.load_leaf(id, place.plus(offset), ty)?);
            }
        } else {
            values = self.load_leaf(id, place, &inst.ty)?;
        }
        if access.volatile {
            self.note_volatile(place, &inst.ty, access.align, false)?;
        }
        Ok(values)
    }

    /// Loads a scalar or a vector for the instruction `id`.
    pub fn load_leaf(&mut self, id: InstId, place: Place, ty: &Type) -> Result<Scalars> {
        let layout = self.memory.layout;
        let promises = self.frame.plan.body.insts[id].promises.as_deref();
        let mut load = |offset: u64, ty: &Type, promises: Option<&Attributes>| {
            self.load_scalar(id, place.plus(offset), ty, promises)
        };
        if ty.lanes().is_none() {
            return Ok(smallvec![load(0, ty, promises)?]);
        }
        if layout.width(ty.lane()).is_multiple_of(8) {
            return scalars(ty, layout)
                .into_iter()
                .map(|(offset, ty)| load(offset, ty, promises))
                .collect();
        }
        let whole = load(0, &Type::Int(layout.width(ty)), None)?;
        Ok(self.memory.bitcast(smallvec![whole], ty))
    }

    pub fn store(&mut self, inst: &Inst, access: Access) -> Result<()> {
        let ty = self.type_of(&inst.operands[0]);
        let leaves = self.leaves(&inst.operands[..1])?;
        let place = self.access(&inst.operands[1], &ty, access)?;
        // LLVM lets an argument's place in the stack be the alloca that it is stored to.
        let may_be_elided = matches!(inst.operands[0], Value::Argument(_))
            && self.memory.objects[place.object].kind == Kind::Stack;
        self.memory.is_in_event = access.volatile && !may_be_elided;
        self.store_value(place, &ty, &leaves)?;
        if self.memory.is_in_event {
            self.note_volatile(place, &ty, access.align, true)?;
        }
        Ok(())
    }

    fn store_value(&mut self, place: Place, ty: &Type, leaves: &[Scalar]) -> Result<()> {
        let layout = self.memory.layout;
        if !ty.is_aggregate() {
            return self.store_leaf(place, leaves);
        }
        // The padding becomes undefined.
        self.spend(layout.size(ty) / 8)?;
        self.memory.write(place, layout.size(ty) as usize, |_| Byte::UNDEF)?;
        let mut rest = leaves;
        layout.leaves(ty).into_iter().try_for_each(|(offset, ty)| {
            let lanes = rest.split_off(..ty.lanes().unwrap_or(1) as usize);
            self.store_leaf(place.plus(offset), lanes.expect("the value has its type"))
        })
    }

    /// Stores a scalar, or the lanes of a vector.
    pub fn store_leaf(&mut self, place: Place, lanes: &[Scalar]) -> Result<()> {
        let bytes = self.memory.encode_lanes(lanes);
        self.work += (bytes.len() / 4 + lanes.len() - 1) as u64;
        self.memory.write(place, bytes.len(), |at| bytes[at])
    }

    /// The length of a bulk operation, paid for.
    pub fn length(&mut self, length: &Scalar) -> Result<usize> {
        let length = length.require("a length", "a length is poison")?.saturating_u32();
        if u64::from(length) > MAX_STACK / 2 {
            return Err(SetAside::Limit("memory"));
        }
        self.spend((length / 8).into())?;
        Ok(length as usize)
    }

    /// The operands are the destination, the source or the byte, and the length.
    pub fn move_memory(
        &mut self,
        op: MemoryOp,
        operands: &[Scalar],
        aligns: [u64; 2],
        volatile: bool,
    ) -> Result<()> {
        let size = self.length(&operands[2])?;
        if size == 0 {
            return Ok(());
        }
        let destination = self.memory.locate(&operands[0], size as u64, aligns[0])?;
        self.memory.is_in_event = volatile;
        let note = |this: &mut Self, place, writes, shape| match volatile {
            true => {
                let kind = EventKind::Volatile { writes, shape, align: 1 };
                this.note_event(kind, Some(place), size as u64)
            }
            false => Ok(()),
        };
        if op == MemoryOp::Set {
            let byte =
                self.memory.apply(Op::Copy, Default::default(), &operands[1..2], &Type::Int(8))?;
            let byte = encode(&byte[0], self.memory.layout)[0];
            self.memory.write(destination, size, |_| byte)?;
            return note(self, destination, true, Shape::Pieces);
        }
        let source = self.memory.locate(&operands[1], size as u64, aligns[1])?;
        let distance = source.offset.abs_diff(destination.offset);
        if op == MemoryOp::Copy
            && source.object == destination.object
            && (1..size as u64).contains(&distance)
        {
            return Err(SetAside::Undefined("a memcpy between bytes that overlap"));
        }
        let bytes = self.memory.read(source, size)?;
        self.memory.write(destination, size, |at| bytes[at])?;
        // A copy of a constant may become stores of its bytes.
        if !self.memory.is_constant(source.object) {
            note(self, source, false, Shape::Source)?;
        }
        note(self, destination, true, Shape::Pieces)
    }
}
