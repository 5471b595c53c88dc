//! The registers for IR values: constants, addresses, and the leaves of aggregates.

use super::{Leaves, Outcome, Translator};
use crate::editor::Build;
use lockstep_ir::llvm::{self, Constant, DataLayout, Extension, Global, Value};
use lockstep_ir::mir::{Access, Opcode, Operand, Operands, Reach, Reg, SymbolRef, Type};
use lockstep_ir::{Bits, Op, Unsupported};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

fn leaf_type(layout: DataLayout, ty: &llvm::Type) -> Outcome<Type> {
    match ty {
        llvm::Type::Int(width) => Ok(Type::Scalar(*width)),
        llvm::Type::Ptr => Ok(Type::Pointer(layout.pointer_width)),
        llvm::Type::Vector(..) => Err(Unsupported::new("vector values")),
        _ => Err(Unsupported::new("floating-point values")),
    }
}

pub(super) fn clamp_align(align: u64) -> u32 {
    align.clamp(1, 1 << 30) as u32
}

/// The offset, type and access of each leaf of a loaded or stored value.
pub(super) fn accesses(
    layout: DataLayout,
    ty: &llvm::Type,
    access: llvm::Access,
) -> Outcome<SmallVec<[(u64, Type, Access); 1]>> {
    let align = clamp_align(access.align.unwrap_or_else(|| layout.align(ty)));
    let whole = Access { bytes: 0, align, volatile: access.volatile };
    let leaf = |(offset, ty): (u64, &llvm::Type)| {
        Ok((
            offset,
            leaf_type(layout, ty)?,
            whole.part(offset as u32, layout.store_size(ty) as u32),
        ))
    };
    if ty.is_aggregate() {
        layout.leaves(ty).into_iter().map(leaf).collect()
    } else {
        [(0, ty)].into_iter().map(leaf).collect()
    }
}

impl Translator<'_> {
    fn leaf_types(&self, ty: &llvm::Type) -> Outcome<SmallVec<[Type; 2]>> {
        match ty {
            llvm::Type::Int(_) | llvm::Type::Ptr => {
                Ok(SmallVec::from_slice(&[leaf_type(self.layout, ty)?]))
            }
            _ => self
                .layout
                .leaves(ty)
                .into_iter()
                .map(|(_, leaf)| leaf_type(self.layout, leaf))
                .collect(),
        }
    }

    pub(super) fn fresh(&mut self, ty: &llvm::Type) -> Outcome<Leaves> {
        Ok(self.leaf_types(ty)?.into_iter().map(|ty| self.at.new_reg(ty)).collect())
    }

    pub(super) fn value(&mut self, value: &Value) -> Outcome<Leaves> {
        match value {
            Value::Argument(index) => Ok(self.arguments[*index as usize].clone()),
            Value::Inst(id) => Ok(match self.slots[*id] {
                Some(slot) => self.pointer(Opcode::FrameIndex, Operand::Slot(slot)),
                None => self.values[*id].clone(),
            }),
            Value::Constant(constant) => self.constant(constant),
        }
    }

    pub(super) fn scalar(&mut self, value: &Value) -> Outcome<Reg> {
        Ok(self.value(value)?[0])
    }

    /// The leaves of all the values.
    pub(super) fn operands(&mut self, values: &[Value]) -> Outcome<Operands> {
        let mut operands = Operands::new();
        for value in values {
            operands.extend(self.value(value)?.into_iter().map(Operand::Reg));
        }
        Ok(operands)
    }

    fn pointer(&mut self, opcode: Opcode, place: Operand) -> Leaves {
        Leaves::from_slice(&[self.at.build(opcode, self.at.function.pointer_type(), [place])])
    }

    fn constant(&mut self, constant: &Constant) -> Outcome<Leaves> {
        Ok(match constant {
            Constant::Int(bits) => Leaves::from_slice(&[self.at.bits(bits.clone())]),
            Constant::Zero(ty) | Constant::Undef(ty) | Constant::Poison(ty) => {
                let types = self.leaf_types(ty)?.into_iter();
                types
                    .map(|ty| self.at.build(Opcode::Constant, ty, [Bits::zero(ty.width()).into()]))
                    .collect()
            }
            Constant::Float(..) => return Err(Unsupported::new("floating-point values")),
            Constant::Bytes(bytes) => {
                bytes.iter().map(|&byte| self.at.number(8, byte.into())).collect()
            }
            Constant::Aggregate(ty, members) => {
                self.leaf_types(ty)?;
                let members: Outcome<Vec<Leaves>> =
                    members.iter().map(|member| self.constant(member)).collect();
                members?.into_iter().flatten().collect()
            }
            Constant::Global(global) => self.pointer(Opcode::GlobalValue, self.symbol(*global)?),
            Constant::Expr(expression) => {
                let operands: Vec<Value> =
                    expression.operands.iter().cloned().map(Value::Constant).collect();
                self.compute(&expression.kind, expression.flags, &expression.ty, &operands)?
            }
        })
    }

    pub(super) fn symbol(&self, global: Global) -> Outcome<Operand> {
        if let Global::Variable(id) = global
            && let Some(unsupported) = &self.module.variables[id].unsupported
        {
            return Err(unsupported.clone());
        }
        let symbol = self.module.symbol(global);
        Ok(Operand::Symbol(Arc::new(SymbolRef {
            name: symbol.name.clone(),
            offset: 0,
            reach: Reach::of(symbol),
        })))
    }

    /// Which leaves of an aggregate the member at `path` has.
    pub(super) fn member(&self, aggregate: &Value, path: &[u32]) -> Range<usize> {
        let whole = self.body.type_of(&self.source.signature, aggregate);
        let (mut ty, mut start) = (&whole, 0);
        for &index in path {
            start += match ty {
                llvm::Type::Struct(structure) => {
                    structure.fields[..index as usize].iter().map(llvm::Type::leaf_count).sum()
                }
                _ => u64::from(index) * ty.member(0).map_or(0, llvm::Type::leaf_count),
            };
            ty = ty.member(index.into()).expect("the path is well-formed");
        }
        start as usize..(start + ty.leaf_count()) as usize
    }

    /// A `getelementptr`. The constant part of the offset is added last, where an access can take it.
    pub(super) fn address(&mut self, element: &llvm::Type, values: &[Value]) -> Outcome<Reg> {
        let word = self.layout.pointer_width;
        let (mut address, mut offset, mut ty) = (self.scalar(&values[0])?, 0u64, element);
        for (depth, index) in values[1..].iter().enumerate() {
            match (ty, index.as_int()) {
                _ if depth == 0 => {}
                (llvm::Type::Struct(structure), Some(field)) => {
                    let field = field.saturating_u32() as usize;
                    offset = offset.wrapping_add(self.layout.field_offset(structure, field));
                    ty = &structure.fields[field];
                    continue;
                }
                (llvm::Type::Array(_, inner) | llvm::Type::Vector(_, inner), _) => ty = inner,
                _ => return Err(Unsupported::new("this form of getelementptr")),
            }
            let stride = self.layout.size(ty);
            if let Some(index) = index.as_int() {
                offset = offset.wrapping_add(index.resize_signed(64).word(0).wrapping_mul(stride));
                continue;
            }
            let index = self.scalar(index)?;
            let index = self.at.resize(index, word, Extension::Sign);
            let scaled = if stride.is_power_of_two() && stride.ilog2() < word {
                self.at.shift(Op::Shl, index, stride.ilog2())
            } else {
                self.at.with_number(Op::Mul, index, stride)
            };
            address = self.at.binary(Op::PtrAdd, address, scaled);
        }
        Ok(self.at.offset(address, offset))
    }
}
