//! Operations that work on each lane of a vector, or on each member of an aggregate, and those that
//! move lanes. A lane is a scalar like any other, with its own poison and origin.

use super::execute::Execution;
use super::memory::Memory;
use super::packing::scalars;
use super::pages::{Bytes, encode};
use super::partial::PartialDomain;
use super::scalar::{Scalar, Scalars, State};
use super::{Result, SetAside};
use crate::llvm::{Inst, InstKind, Type};
use crate::semantics::Val;
use crate::vector::{self, VectorOp};
use crate::{Bits, Concrete, Flags, Op, Shape};
use smallvec::{SmallVec, smallvec};

/// The scalars of each operand of an instruction.
type Operands = SmallVec<[Scalars; 3]>;

/// The operands of one lane. An operand of one scalar serves every lane.
fn across(operands: &[Scalars], lane: usize) -> Scalars {
    operands.iter().map(|lanes| lanes[lane % lanes.len()].clone()).collect()
}

/// Whether the trusted bits of a `bfloat` leave just that open. Comparing them would let an infinity
/// pass for a NaN.
fn is_nan_or_infinity(bfloat: &Scalar) -> bool {
    let untrusted = bfloat.untrusted.as_ref().map_or(0, |it| it.word(0));
    untrusted & 0x7f != 0 && bfloat.bits.word(0) & !untrusted & 0x7fff == 0x7f80
}

impl Execution<'_, '_, '_> {
    fn operands(&mut self, inst: &Inst) -> Result<Operands> {
        inst.operands.chunks(1).map(|operand| self.leaves(operand)).collect()
    }

    /// An operation on scalars.
    pub fn apply(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Scalar],
        ty: &Type,
    ) -> Result<Scalars> {
        // A wide division takes a step for each bit, and a wide product one for each pair of words.
        // A funnel shift divides its amount by the width.
        let words = u64::from(operands[0].width() / 32);
        let divides = op.is_division() || matches!(op, Op::FShl | Op::FShr);
        self.work += words * words * if divides { 32 } else { 1 };
        if op.is_float() {
            return Ok(smallvec![self.chooser.apply(
                op,
                flags,
                operands,
                self.memory.layout.width(ty)
            )?]);
        }
        self.memory.apply(op, flags, operands, ty)
    }

    pub fn operate(&mut self, op: Op, inst: &Inst) -> Result<Scalars> {
        if op == Op::Bitcast {
            let operand = self.leaves(&inst.operands)?;
            let lanes = self.memory.bitcast(operand, &inst.ty);
            if inst.ty.is_bfloat() && lanes.iter().any(is_nan_or_infinity) {
                return Err(SetAside::Untrusted("whether a bfloat is a NaN"));
            }
            return Ok(lanes);
        }
        let has_flag = op.shape() == Shape::Overflow;
        let ty = inst.ty.member(0).filter(|_| has_flag).unwrap_or(&inst.ty);
        if !ty.is_aggregate() && ty.lanes().is_none() {
            let operands = self.leaves(&inst.operands)?;
            return self.apply(op, inst.flags, &operands, ty);
        }
        let (operands, mut values, mut flags) =
            (self.operands(inst)?, Scalars::new(), Scalars::new());
        for (lane, (_, ty)) in scalars(ty, self.memory.layout).into_iter().enumerate() {
            let mut results = self.apply(op, inst.flags, &across(&operands, lane), ty)?.into_iter();
            values.extend(results.next());
            flags.extend(results);
        }
        values.extend(flags);
        Ok(values)
    }

    pub fn element_pointers(&mut self, ty: &Type, inst: &Inst) -> Result<Scalars> {
        let Some(count) = inst.ty.lanes() else {
            let operands = self.leaves(&inst.operands)?;
            return Ok(smallvec![self.memory.element_pointer(ty, inst.flags, &operands)?]);
        };
        let operands = self.operands(inst)?;
        let lanes = (0..count as usize).map(|lane| across(&operands, lane));
        lanes.map(|operands| self.memory.element_pointer(ty, inst.flags, &operands)).collect()
    }

    /// Extracts, inserts or shuffles. The shared meaning moves the lanes' numbers, and the lanes
    /// follow with all that is known of them.
    pub fn move_lanes(&mut self, inst: &Inst) -> Result<Scalars> {
        let (all, d) = (self.leaves(&inst.operands)?, &Concrete);
        let number = |at: usize| Val::defined(d, Bits::new(32, at as u64));
        let numbers: Vec<_> = (0..all.len()).map(number).collect();
        let last = &all[all.len() - 1];
        // An untrusted index may be past the end.
        let index =
            Val { bits: last.bits.clone(), poison: Bits::from_bool(last.exact().is_none()) };
        let moved = match (&inst.kind, numbers.as_slice()) {
            (InstKind::Shuffle(mask), _) => {
                vector::shuffle(d, numbers.split_at(all.len() / 2).into(), mask)
            }
            (InstKind::Vector(VectorOp::Extract), [lanes @ .., _]) => {
                vec![vector::extract(d, lanes, &index)]
            }
            (InstKind::Vector(VectorOp::Insert), [lanes @ .., new, _]) => {
                vector::insert(d, lanes, new, &index)
            }
            (kind, _) => unreachable!("{kind:?} moves no lanes in IR"),
        };
        let lane = |Val { bits, poison }: Val<Bits>| match poison.is_zero() {
            true => all[bits.word(0) as usize].clone(),
            false => Scalar::poison(all[0].width()),
        };
        Ok(moved.into_iter().map(lane).collect())
    }

    pub fn reduce(&mut self, op: Op, inst: &Inst) -> Result<Scalars> {
        let lanes = self.leaves(&inst.operands)?;
        // These may take their lanes in any order, on which the fate of a signalling NaN depends.
        if matches!(op, Op::MinNum | Op::MaxNum) && lanes.iter().any(Scalar::may_signal) {
            let state = lanes.iter().map(|lane| lane.state).fold(State::Defined, State::max);
            let state = if inst.flags.is_empty() { state } else { State::Poison };
            return Ok(smallvec![Scalar::arbitrary(lanes[0].width(), state)]);
        }
        let mut total = lanes[0].clone();
        for lane in &lanes[1..] {
            total = self.apply(op, inst.flags, &[total, lane.clone()], &inst.ty)?.swap_remove(0);
        }
        Ok(smallvec![total])
    }
}

impl Memory<'_> {
    /// The bytes of a scalar or a vector. Lanes that are not whole bytes lie as in an integer.
    pub fn encode_lanes(&self, lanes: &[Scalar]) -> Bytes {
        match lanes {
            [only] => encode(only, self.layout),
            _ if lanes[0].width().is_multiple_of(8) => {
                lanes.iter().flat_map(|lane| encode(lane, self.layout)).collect()
            }
            _ => {
                let whole = Type::Int(lanes.len() as u32 * lanes[0].width());
                encode(&self.bitcast(lanes.into(), &whole)[0], self.layout)
            }
        }
    }

    /// The bits of `lanes` as a value of type `ty`.
    pub fn bitcast(&self, lanes: Scalars, ty: &Type) -> Scalars {
        let count = ty.lanes().unwrap_or(1);
        if lanes.len() == count as usize {
            return lanes;
        }
        let has_undef = lanes.iter().any(|lane| lane.state == State::Undef);
        let lanes: Vec<_> = lanes.iter().map(Scalar::to_partial).collect();
        let cast = vector::bitcast(&PartialDomain, self.layout.big_endian, &lanes, count);
        cast.into_iter().map(|lane| Scalar::from_partial(lane, has_undef)).collect()
    }
}
