//! The instructions that make objects and access memory.

use super::execute::Execution;
use super::memory::{Kind, Place};
use super::pages::{Byte, encode};
use super::scalar::{Scalar, Scalars};
use super::{Result, SetAside};
use crate::Op;
use crate::llvm::{Access, Attributes, Inst, InstId, MemoryOp, Type, Value};
use smallvec::smallvec;

/// The bytes that live allocas may take together.
const MAX_STACK: u64 = 32 << 20;

impl Execution<'_, '_, '_> {
    pub fn alloca(&mut self, id: InstId, ty: &Type, count: u64, align: u64) -> Result<Scalar> {
        let size = self.memory.layout.size(ty).saturating_mul(count);
        self.stack_size = self.stack_size.saturating_add(size).saturating_add(align);
        if self.stack_size > MAX_STACK {
            return Err(SetAside::Limit("the size of the stack"));
        }
        let object = self.memory.allocate(size, align);
        self.memory.objects[object].live = !self.frame.plan.marked.contains(&id);
        self.allocas.push(object);
        Ok(self.memory.pointer_to(object))
    }

    fn access(&mut self, pointer: &Value, ty: &Type, access: Access) -> Result<Place> {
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
        let none = Attributes::default();
        let mut load_leaf = |(offset, ty): (u64, &Type)| {
            self.draw_memory(
                id,
                place.plus(offset),
                ty,
                inst.promises.as_deref().unwrap_or(&none),
            )?;
            self.memory.load(place.plus(offset), layout.width(ty))
        };
        if inst.ty.is_aggregate() {
            return layout.leaves(&inst.ty).into_iter().map(load_leaf).collect();
        }
        Ok(smallvec![load_leaf((0, &inst.ty))?])
    }

    pub fn store(&mut self, inst: &Inst, access: Access) -> Result<()> {
        let (ty, layout) = (self.type_of(&inst.operands[0]), self.memory.layout);
        let leaves = self.leaves(&inst.operands[..1])?;
        let place = self.access(&inst.operands[1], &ty, access)?;
        if !ty.is_aggregate() {
            self.work += u64::from(leaves[0].width() / 32);
            return self.memory.store(place, &leaves[0]);
        }
        // The padding becomes undefined.
        self.spend(layout.size(&ty) / 8)?;
        self.memory.write(place, layout.size(&ty) as usize, |_| Byte::UNDEF)?;
        let mut members = layout.leaves(&ty).into_iter().zip(&leaves);
        members.try_for_each(|((offset, _), leaf)| self.memory.store(place.plus(offset), leaf))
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
    ) -> Result<()> {
        let size = self.length(&operands[2])?;
        if size == 0 {
            return Ok(());
        }
        let destination = self.memory.locate(&operands[0], size as u64, aligns[0])?;
        if op == MemoryOp::Set {
            let byte =
                self.memory.apply(Op::Copy, Default::default(), &operands[1..2], &Type::Int(8))?;
            let byte = encode(&byte[0], self.memory.layout)[0];
            return self.memory.write(destination, size, |_| byte);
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
        self.memory.write(destination, size, |at| bytes[at])
    }
}
