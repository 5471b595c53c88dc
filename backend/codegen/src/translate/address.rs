//! `getelementptr`, as sums of scaled indices. One on vectors is done lane by lane.

use super::values::leaf_type;
use super::{Outcome, Translator};
use crate::editor::{Build, Regs};
use lockstep_ir::llvm::{self, Constant, Extension, Value};
use lockstep_ir::mir::Reg;
use lockstep_ir::{Bits, Op, Unsupported};
use smallvec::SmallVec;

/// A constant index that is the same in every lane.
fn uniform(value: &Value) -> Option<Bits> {
    match value {
        Value::Constant(Constant::Int(bits)) => Some(bits.clone()),
        Value::Constant(Constant::Zero(_)) => Some(Bits::zero(64)),
        Value::Constant(Constant::Aggregate(_, lanes)) => match &lanes[0] {
            first @ Constant::Int(bits) if lanes.iter().all(|it| it == first) => Some(bits.clone()),
            _ => None,
        },
        _ => None,
    }
}

impl Translator<'_> {
    /// The constant part of the offset is added last, where an access can take it.
    pub(super) fn address(
        &mut self,
        element: &llvm::Type,
        result: &llvm::Type,
        values: &[Value],
    ) -> Outcome<Reg> {
        let bases = self.lanes(&values[0])?;
        let (mut scaled, mut offset, mut ty) = (SmallVec::<[(Regs, u64); 2]>::new(), 0u64, element);
        for (depth, index) in values[1..].iter().enumerate() {
            let known = uniform(index);
            match (ty, &known) {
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
            match known {
                Some(index) => {
                    offset =
                        offset.wrapping_add(index.resize_signed(64).word(0).wrapping_mul(stride));
                }
                None => scaled.push((self.lanes(index)?, stride)),
            }
        }
        let result = leaf_type(self.layout, result);
        let mut lane = |lane: usize| {
            let mut address = bases[lane % bases.len()];
            for (indices, stride) in &scaled {
                let bytes = self.scale(indices[lane % indices.len()], Extension::Sign, *stride);
                address = self.at.binary(Op::PtrAdd, address, bytes);
            }
            self.at.offset(address, offset)
        };
        if !result.is_vector() {
            return Ok(lane(0));
        }
        let lanes: Regs = (0..result.lanes() as usize).map(lane).collect();
        Ok(self.at.build_vector(result, &lanes))
    }

    fn lanes(&mut self, value: &Value) -> Outcome<Regs> {
        let reg = self.scalar(value)?;
        Ok(self.at.split_vector(reg))
    }

    /// The bytes of `count` elements, as wide as a pointer.
    pub(super) fn scale(&mut self, count: Reg, extension: Extension, stride: u64) -> Reg {
        let word = self.layout.pointer_width;
        let count = self.at.resize(count, word, extension);
        if stride.is_power_of_two() && stride.ilog2() < word {
            self.at.shift(Op::Shl, count, stride.ilog2())
        } else {
            self.at.with_number(Op::Mul, count, stride)
        }
    }
}
