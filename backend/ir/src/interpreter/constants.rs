//! The values of constants, and the initial bytes of variables.

use super::memory::{Memory, Placement, weak_bit};
use super::packing::scalars;
use super::pages::Byte;
use super::scalar::{Scalar, Scalars};
use super::{Result, SetAside};
use crate::llvm::{Constant, Global, InstKind, Linkage, Type, VarId};
use crate::{Bits, Op};

impl Memory<'_> {
    /// The value of a constant that is not an aggregate or a vector.
    pub fn constant(&mut self, constant: &Constant) -> Result<Scalar> {
        Ok(match constant {
            Constant::Int(bits) | Constant::Float(_, bits) => bits.clone().into(),
            Constant::Zero(ty) => Bits::zero(self.layout.width(ty)).into(),
            Constant::Undef(ty) => Scalar::undef(self.layout.width(ty)),
            Constant::Poison(ty) => Scalar::poison(self.layout.width(ty)),
            Constant::Global(global) => self.address_of(*global)?,
            Constant::Expr(expression) if expression.kind == InstKind::Op(Op::Bitcast) => {
                let mut lanes = Scalars::new();
                self.constant_leaves(&expression.operands[0], &mut lanes)?;
                self.bitcast(lanes, &expression.ty).swap_remove(0)
            }
            Constant::Expr(expression) => {
                let operands = expression.operands.iter().map(|operand| self.constant(operand));
                let operands = operands.collect::<Result<Scalars>>()?;
                match &expression.kind {
                    InstKind::GetElementPtr(ty) => {
                        self.element_pointer(ty, expression.flags, &operands)?
                    }
                    InstKind::Op(op) => {
                        self.apply(*op, expression.flags, &operands, &expression.ty)?.swap_remove(0)
                    }
                    kind => unreachable!("{kind:?} is not a constant expression"),
                }
            }
            Constant::Bytes(_) | Constant::Aggregate(..) => unreachable!("it is not a scalar"),
        })
    }

    fn address_of(&mut self, global: Global) -> Result<Scalar> {
        if let Some(target) = self.aliased.get(&global) {
            return self.constant(target);
        }
        let symbol = self.module.symbol(global);
        if symbol.linkage == Linkage::ExternWeak && !symbol.thread_local {
            self.weak |= weak_bit(global);
            if self.absent & weak_bit(global) != 0 {
                return Ok(Bits::zero(self.layout.pointer_width).into());
            }
        }
        let object = self.object_of(global);
        if let Global::Variable(id) = global {
            let variable = &self.module.variables[id];
            if variable.unsupported.is_some()
                || self.objects[object].placement == Placement::Missing
            {
                return Err(SetAside::NoStorage(variable.symbol.name.to_string()));
            }
        }
        Ok(self.pointer_to(object))
    }

    /// Appends the scalars of any constant.
    pub fn constant_leaves(&mut self, constant: &Constant, leaves: &mut Scalars) -> Result<()> {
        match constant {
            Constant::Aggregate(_, members) => {
                members.iter().try_for_each(|member| self.constant_leaves(member, leaves))?;
            }
            Constant::Bytes(bytes) => {
                leaves.extend(bytes.iter().map(|&byte| Bits::new(8, byte.into()).into()));
            }
            Constant::Zero(ty) | Constant::Undef(ty) | Constant::Poison(ty)
                if ty.is_aggregate() || ty.lanes().is_some() =>
            {
                let widths = scalars(ty, self.layout).into_iter();
                leaves.extend(widths.map(|(_, leaf)| self.layout.width(leaf)).map(
                    match constant {
                        Constant::Zero(_) => |width| Bits::zero(width).into(),
                        Constant::Undef(_) => Scalar::undef,
                        _ => Scalar::poison,
                    },
                ));
            }
            _ => leaves.push(self.constant(constant)?),
        }
        Ok(())
    }

    /// Fills `window`, which starts undefined, with a variable's initializer from offset `start`.
    pub fn initial_bytes(&mut self, id: VarId, start: u64, window: &mut [Byte]) -> Result<()> {
        let initializer = self.module.variables[id].initializer.as_ref();
        initializer.map_or(Ok(()), |constant| self.lay_out(constant, start, window))
    }

    /// Visits only the members that the window shows, so a large table costs what is read of it.
    fn lay_out(&mut self, constant: &Constant, start: u64, window: &mut [Byte]) -> Result<()> {
        let layout = self.layout;
        match constant {
            Constant::Undef(_) | Constant::Poison(_) => {}
            Constant::Zero(_) => window.fill(Byte::plain(0)),
            Constant::Bytes(bytes) => {
                let bytes = bytes.iter().skip(start as usize);
                window.iter_mut().zip(bytes).for_each(|(slot, &byte)| *slot = Byte::plain(byte));
            }
            Constant::Aggregate(Type::Struct(structure), members) => {
                let fields = layout.fields(structure).zip(members.iter());
                self.lay_out_members(fields, start, window)?;
            }
            Constant::Aggregate(Type::Array(_, element), members) => {
                let stride = layout.size(element).max(1);
                let first = (start / stride).min(members.len() as u64);
                let spans = (first..).map(|index| (index * stride, stride));
                self.lay_out_members(spans.zip(&members[first as usize..]), start, window)?;
            }
            _ => {
                let mut lanes = Scalars::new();
                self.constant_leaves(constant, &mut lanes)?;
                let bytes = self.encode_lanes(&lanes);
                let bytes = bytes.iter().skip(start as usize);
                window.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
            }
        }
        Ok(())
    }

    /// Each member comes with its offset and size.
    fn lay_out_members<'c>(
        &mut self,
        members: impl Iterator<Item = ((u64, u64), &'c Constant)>,
        start: u64,
        window: &mut [Byte],
    ) -> Result<()> {
        let end = start + window.len() as u64;
        for ((offset, size), member) in members.take_while(|((offset, _), _)| *offset < end) {
            let (from, to) = (offset.max(start), (offset + size).min(end));
            if from < to {
                let part = &mut window[(from - start) as usize..(to - start) as usize];
                self.lay_out(member, from - offset, part)?;
            }
        }
        Ok(())
    }
}
