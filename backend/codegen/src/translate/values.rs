//! The registers for IR values: constants, symbols, and the leaves of aggregates.

use super::{Leaves, Outcome, Translator};
use crate::editor::{Build, symbol_operand};
use lockstep_ir::Bits;
use lockstep_ir::llvm::{self, Constant, DataLayout, Global, Value};
use lockstep_ir::mir::{Access, Opcode, Operand, Operands, Reach, Reg, Type};
use smallvec::SmallVec;
use std::ops::Range;

/// `ty` is no aggregate.
pub(super) fn leaf_type(layout: DataLayout, ty: &llvm::Type) -> Type {
    match ty {
        llvm::Type::Ptr => Type::Pointer(layout.pointer_width),
        llvm::Type::Float(kind) => Type::Float(kind.width()),
        llvm::Type::Vector(lanes, lane) => Type::vector(*lanes, leaf_type(layout, lane)),
        _ => Type::Scalar(layout.width(ty)),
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
) -> SmallVec<[(u64, Type, Access); 1]> {
    let align = clamp_align(access.align.unwrap_or_else(|| layout.align(ty)));
    let whole = Access { bytes: 0, align, volatile: access.volatile };
    let leaf = |(offset, ty): (u64, &llvm::Type)| {
        (offset, leaf_type(layout, ty), whole.part(offset as u32, layout.store_size(ty) as u32))
    };
    if ty.is_aggregate() {
        layout.leaves(ty).into_iter().map(leaf).collect()
    } else {
        SmallVec::from_buf([leaf((0, ty))])
    }
}

/// The bits of a vector constant whose lanes are all plain numbers.
fn lane_bits(lanes: &[Constant], width: u32) -> Option<Bits> {
    let bits = |lane: &Constant| match lane {
        Constant::Int(bits) | Constant::Float(_, bits) => Some(bits.clone()),
        Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_) => Some(Bits::zero(width)),
        _ => None,
    };
    lanes[1..].iter().try_fold(bits(&lanes[0])?, |low, lane| Some(bits(lane)?.concat(&low)))
}

/// Nearly every value has one leaf, and `SmallVec`'s general ways are slow for that.
#[inline]
pub(super) fn one(reg: Reg) -> Leaves {
    Leaves::from_buf_and_len([reg; 2], 1)
}

#[inline]
fn copy(leaves: &[Reg]) -> Leaves {
    if let &[only] = leaves { one(only) } else { Leaves::from_slice(leaves) }
}

impl Translator<'_> {
    fn leaf_types(&self, ty: &llvm::Type) -> Vec<Type> {
        self.layout.leaves(ty).into_iter().map(|(_, leaf)| leaf_type(self.layout, leaf)).collect()
    }

    pub(super) fn fresh(&mut self, ty: &llvm::Type) -> Leaves {
        match ty {
            llvm::Type::Void => Leaves::new(),
            _ if !ty.is_aggregate() => one(self.at.new_reg(leaf_type(self.layout, ty))),
            _ => self.leaf_types(ty).into_iter().map(|ty| self.at.new_reg(ty)).collect(),
        }
    }

    #[inline]
    pub(super) fn value(&mut self, value: &Value) -> Outcome<Leaves> {
        match value {
            Value::Argument(index) => Ok(copy(&self.arguments[*index as usize])),
            Value::Inst(id) => Ok(match self.slots[*id] {
                Some(slot) => self.pointer(Opcode::FrameIndex, Operand::Slot(slot)),
                None => copy(&self.values[*id]),
            }),
            Value::Constant(constant) => self.constant(constant),
        }
    }

    #[inline]
    pub(super) fn scalar(&mut self, value: &Value) -> Outcome<Reg> {
        match value {
            Value::Inst(id) if self.slots[*id].is_none() => Ok(self.values[*id][0]),
            Value::Constant(Constant::Int(bits)) => Ok(self.at.bits(bits.clone())),
            _ => Ok(self.value(value)?[0]),
        }
    }

    /// The leaves of all the values.
    pub(super) fn operands(&mut self, values: &[Value]) -> Outcome<Operands> {
        let mut operands = Operands::with_capacity(values.len());
        for value in values {
            self.value(value)?.iter().for_each(|&leaf| operands.push(leaf.into()));
        }
        Ok(operands)
    }

    fn pointer(&mut self, opcode: Opcode, place: Operand) -> Leaves {
        one(self.at.build(opcode, self.at.function.pointer_type(), [place]))
    }

    fn constant(&mut self, constant: &Constant) -> Outcome<Leaves> {
        Ok(match constant {
            Constant::Int(bits) => one(self.at.bits(bits.clone())),
            Constant::Zero(ty) | Constant::Undef(ty) | Constant::Poison(ty) => {
                let types = self.leaf_types(ty);
                let zero = |ty: Type| self.at.typed_bits(ty, Bits::zero(ty.width()));
                types.into_iter().map(zero).collect()
            }
            Constant::Float(_, bits) => {
                one(self.at.typed_bits(Type::Float(bits.width()), bits.clone()))
            }
            Constant::Bytes(bytes) => {
                bytes.iter().map(|&byte| self.at.number(8, byte.into())).collect()
            }
            Constant::Aggregate(ty @ llvm::Type::Vector(..), lanes) => {
                let ty = leaf_type(self.layout, ty);
                one(match lane_bits(lanes, ty.lane().width()) {
                    Some(bits) => self.at.typed_bits(ty, bits),
                    None => {
                        let lanes = lanes.iter().map(|lane| Ok(self.constant(lane)?[0]));
                        let lanes = lanes.collect::<Outcome<Vec<Reg>>>()?;
                        self.at.build_vector(ty, &lanes)
                    }
                })
            }
            Constant::Aggregate(_, members) => {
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
        Ok(symbol_operand(symbol.name.clone(), Reach::of(symbol)))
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
}
