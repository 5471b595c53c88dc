//! An instruction of a rule that states its lanes, as IR that has no undefined behaviour.

use super::builder::{Builder, Int, Trust};
use super::vectors::LANEWISE;
use super::views::{Datum, vector, width_of};
use lockstep_ir::llvm::{InstKind, Type};
use lockstep_ir::mir::{Opcode, Packed};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Flags, Op, Predicate, Shape};

impl Builder<'_> {
    /// An operand of `count` lanes, which are `width` bits together. A truth value is extended.
    pub fn as_lanes(&mut self, int: &Int, count: u32, width: u32) -> Option<Datum> {
        int.width.is_multiple_of(count).then_some(())?;
        let lanes = self.view(int, &vector(count, Type::Int(int.width / count)));
        Some(self.resized_lanes(Op::ZExt, &lanes, width / count))
    }

    /// A truth value has one bit in each lane, whatever `width` says. `None` if IR cannot say it.
    pub fn packed(
        &mut self,
        packed: Packed,
        flags: Flags,
        operands: &[Datum],
        width: u32,
    ) -> Option<Int> {
        let count = operands[0].ty.lanes()?;
        let result = match packed.opcode() {
            Opcode::Op(op) if op.is_float() => {
                let operands = operands.iter().map(|it| self.bits_of(it.clone())).collect();
                return self.floats_by_bits(op, flags, operands, width / count, Some(count));
            }
            Opcode::Op(op) => self.on_each_lane(op, flags, operands, width / count)?,
            Opcode::Vector(op) => self.across_lanes(op, operands)?,
            _ => return None,
        };
        let is_scalar = result.ty.lanes().is_none();
        let result = self.bits_of(result);
        Some(if is_scalar { self.convert(Op::ZExt, &result, width) } else { result })
    }

    fn on_each_lane(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Datum],
        width: u32,
    ) -> Option<Datum> {
        let (first, last) = (operands.first()?, operands.last()?);
        let (mut operands, mut ty) = (operands.to_vec(), first.ty.with_lane(Type::Int(width)));
        let op = match op {
            Op::AnyExt => Op::ZExt,
            Op::SExtInReg | Op::ZExtInReg => {
                let kept = last.value.as_int()?.saturating_u32().clamp(1, width);
                let narrow = self.resized_lanes(Op::ZExt, first, kept);
                let extension = if op == Op::SExtInReg { Op::SExt } else { Op::ZExt };
                return Some(self.resized_lanes(extension, &narrow, width));
            }
            Op::RotL | Op::RotR => {
                operands.insert(0, first.clone());
                if op == Op::RotL { Op::FShl } else { Op::FShr }
            }
            Op::Select => {
                if *first.ty.lane() != Type::BOOL {
                    let zero = self.view(&Int::number(width_of(&first.ty), 0u8), &first.ty);
                    let test = InstKind::Op(Op::ICmp(Predicate::Ne));
                    let truths = first.ty.with_lane(Type::BOOL);
                    operands[0] = self.derive(test, &truths, &[first, &zero]);
                }
                op
            }
            Op::ICmp(_) => {
                ty = ty.with_lane(Type::BOOL);
                op
            }
            _ if op.is_division() && (width == 1 || last.trust != Trust::Exact) => return None,
            _ => LANEWISE.contains(&op).then_some(op)?,
        };
        if op.is_division() || matches!(op.shape(), Shape::Shift | Shape::Ternary) {
            let amount = self.resized_lanes(Op::ZExt, last, width);
            *operands.last_mut()? = self.made_safe(op, amount);
        }
        Some(self.with_flags(op, flags, &operands, ty))
    }

    fn across_lanes(&mut self, op: VectorOp, operands: &[Datum]) -> Option<Datum> {
        let (mut whole, last) = (operands.first()?.clone(), operands.last()?);
        let (count, width) = (whole.ty.lanes()?, width_of(whole.ty.lane()));
        let needs_floats = matches!(op, VectorOp::Reduce(op) if op.is_float());
        // A float's lane is moved by other instructions than an integer's.
        let may_float = matches!(op, VectorOp::Extract | VectorOp::Insert);
        if needs_floats || may_float && width >= 32 && self.dice.percent(35) {
            let (bits, ty) = (self.bits_of(whole), vector(count, self.float_type(width)?));
            whole = self.view(&bits, &ty);
        }
        let mut index = || match last.value.as_int() {
            Some(index) => Int::number(32, index.saturating_u32() % count),
            None => self.index(count - 1),
        };
        Some(match op {
            VectorOp::Extract => {
                let index = index().into();
                self.derive(InstKind::Vector(op), whole.ty.lane(), &[&whole, &index])
            }
            VectorOp::Insert => {
                let (index, lane) = (index(), self.bits_of(operands[1].clone()));
                let lane = self.convert_constant(&lane, width);
                let lane = self.view(&lane, whole.ty.lane());
                self.insert_at(&whole, &lane, index)
            }
            VectorOp::Shuffle => {
                let mask = Packed::mask(last.value.as_int()?, count);
                self.shuffled([&whole, &operands[1]], mask.to_vec())
            }
            VectorOp::Reduce(op) => self.reduced(op, None, &whole),
            _ => return None,
        })
    }

    pub fn resized_lanes(&mut self, extension: Op, value: &Datum, width: u32) -> Datum {
        let op = match width.cmp(&width_of(value.ty.lane())) {
            std::cmp::Ordering::Less => Op::Trunc,
            std::cmp::Ordering::Equal => return value.clone(),
            std::cmp::Ordering::Greater => extension,
        };
        self.derive(InstKind::Op(op), &value.ty.with_lane(Type::Int(width)), &[value])
    }
}
