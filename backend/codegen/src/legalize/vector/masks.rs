//! Vectors of truth values, as masks.

use super::{FEWER, has_mask, has_parts, integers, is_condition, is_mask_promise, require};
use crate::editor::{Build, Editor, Regs};
use crate::legality::BOOLEAN;
use crate::rules::Native;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, InstData, LANE_WIDTHS, Opcode, Operand, Reg, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, Op, Predicate};

pub(in crate::legalize) const STEPS: &[Native] = &[
    Native::new("compare-to-mask", FEWER, "vector", compare),
    Native::new("extend-condition", FEWER, "vector", extend),
    Native::new("select-by-mask", FEWER, "vector", select),
    Native::new("select-whole-vector", FEWER, "vector", select_whole),
    Native::new("operate-on-masks", FEWER, "vector", operation),
    Native::new("phi-of-masks", FEWER, "vector", phi),
    Native::new("read-mask", FEWER, "vector", read),
    Native::new("mask-to-bits", FEWER, "vector", to_bits),
];

impl Editor<'_> {
    /// What a condition truncates, and whether that is promised to be a mask.
    pub(super) fn mask_under(&mut self, condition: Reg) -> Option<(Reg, bool)> {
        is_condition(self, self.def(condition)).then_some(())?;
        let wide = self.look(condition).reg(0);
        let is_promised = is_mask_promise(self, self.def(wide));
        Some((if is_promised { self.look(wide).reg(0) } else { wide }, is_promised))
    }

    /// Extends each lane by `op`, or truncates it, or does nothing.
    pub(super) fn resize_lanes(&mut self, vector: Reg, op: Op, width: u32) -> Reg {
        let ty = self.ty(vector);
        match ty.lane().width() {
            from if from == width => vector,
            from => {
                self.op(if from < width { op } else { Op::Trunc }, integers(ty, width), &[vector])
            }
        }
    }

    /// The bits of each lane, as an integer.
    pub(super) fn integer_lanes(&mut self, vector: Reg) -> Reg {
        let ty = self.ty(vector);
        let plain = integers(ty, ty.lane().width());
        if ty.lane().is_pointer() {
            self.op(Op::PtrToInt, plain, &[vector])
        } else {
            self.cast(vector, plain)
        }
    }

    /// The mask for a vector of truth values, with lanes of this width.
    fn mask(&mut self, condition: Reg, width: u32) -> Reg {
        let ty = integers(self.ty(condition), width);
        self.known_mask(condition, ty).unwrap_or_else(|| self.op(Op::SExt, ty, &[condition]))
    }

    fn known_mask(&mut self, condition: Reg, ty: Type) -> Option<Reg> {
        let width = ty.lane().width();
        if let Some((wide, is_promised)) = self.mask_under(condition) {
            let resized =
                self.resize_lanes(wide, planted!("mask-zero-extended", Op::ZExt, Op::SExt), width);
            return Some(if is_promised { resized } else { self.one_bit(Op::SExtInReg, resized) });
        }
        let (lanes, mut wide) = (self.known_lanes(condition)?, Regs::new());
        for (index, &lane) in lanes.iter().enumerate() {
            let same = (index > 0 && lanes[index - 1] == lane).then(|| wide[index - 1]);
            wide.push(same.unwrap_or_else(|| self.extend(lane, width, Extension::Sign)));
        }
        let sources = Vec::from_iter(wide.iter().map(|&it| self.scalar_source(it)));
        Some(match self.constant(condition) {
            Some(_) => self.constant_lanes(ty, &sources),
            None => self.build_vector(ty, &wide),
        })
    }

    /// An operation of `Shape::InRegister` on the lowest bit of each lane.
    fn one_bit(&mut self, op: Op, vector: Reg) -> Reg {
        let ty = self.ty(vector);
        self.build(op, ty, [vector.into(), Bits::new(ty.lane().width(), 1).into()])
    }

    fn negated(&mut self, vector: Reg) -> Reg {
        let zero = self.zero(self.ty(vector));
        self.binary(Op::Sub, zero, vector)
    }

    /// The narrowest lanes that the masks of `conditions` have, or else those that fill a register.
    fn mask_width(&self, ty: Type, conditions: impl Iterator<Item = Reg>) -> u32 {
        let masks = conditions.map(|it| self.def(it)).filter(|&it| is_condition(self, it));
        let own = masks.map(|it| self.ty(self[it].reg(0)).lane().width()).min();
        let filling = LANE_WIDTHS.into_iter().find(|&it| self.isa.holds(integers(ty, it)));
        own.or(filling).unwrap_or(LANE_WIDTHS[0])
    }

    /// Ends a step: the lowest bit of each lane of `wide` replaces the result of `inst`.
    fn finish_condition(&mut self, inst: Inst, wide: Reg, is_mask: bool) -> Option<()> {
        let wide = if is_mask { self.one_bit(Op::AssertSExt, wide) } else { wide };
        let result = self.resize_lanes(wide, Op::Trunc, 1);
        self.finish(inst, &[result])
    }
}

/// A compare gives 0 or 1 in lanes as wide as its operands'.
fn compare(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data =
        Some(e[inst].clone()).filter(|it| matches!(it.op(), Some(Op::ICmp(_) | Op::FCmp)))?;
    let [to, from] = [data.defs[0], data.reg(0)].map(|it| e.ty(it));
    (has_parts(e, from) && to.width() != from.width()).then_some(())?;
    let wide = e.build(data.opcode, integers(from, from.lane().width()), data.operands);
    if has_mask(e, to) {
        let mask = e.negated(wide);
        return e.finish_condition(inst, mask, true);
    }
    let result = e.resize_lanes(wide, Op::ZExt, to.lane().width());
    e.finish(inst, &[result])
}

fn extend(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let op = e[inst].op().filter(|it| matches!(it, Op::SExt | Op::ZExt | Op::AnyExt))?;
    let (ty, condition) = (e.ty(e[inst].defs[0]), e[inst].reg(0));
    (has_mask(e, e.ty(condition)) && has_parts(e, ty)).then_some(())?;
    let result = match op {
        Op::SExt => e.known_mask(condition, ty)?,
        _ => {
            let mask = e.mask(condition, ty.lane().width());
            e.negated(mask)
        }
    };
    e.finish(inst, &[result])
}

/// Poison in the lanes that are not chosen must not reach the result.
fn select(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Op::Select)?;
    let (ty, mut condition) = (e.ty(data.defs[0]), data.reg(0));
    let truths = e.ty(condition);
    (has_parts(e, ty) && (has_mask(e, truths) || has_parts(e, truths))).then_some(())?;
    if !has_mask(e, truths) {
        let zero = e.zero(truths);
        condition = e.op(Op::ICmp(Predicate::Ne), integers(ty, 1), &[condition, zero]);
    }
    let (plain, mask) = (integers(ty, ty.lane().width()), e.mask(condition, ty.lane().width()));
    let ones = e.typed_bits(plain, Bits::ones(ty.width()));
    let masks = [mask, e.binary(Op::Xor, mask, ones)];
    let [then, otherwise] = [0, 1].map(|arm| {
        let bits = match e.constant(data.reg(arm + 1)).cloned() {
            Some(bits) => e.typed_bits(plain, bits),
            None => {
                let frozen = e.unary(Op::Freeze, data.reg(arm + 1));
                e.integer_lanes(frozen)
            }
        };
        e.binary(Op::And, masks[arm], bits)
    });
    let bits = e.binary(Op::Or, then, otherwise);
    let result =
        if ty.lane().is_pointer() { e.op(Op::IntToPtr, ty, &[bits]) } else { e.cast(bits, ty) };
    e.finish(inst, &[result])
}

/// Widens the one condition for all lanes.
fn select_whole(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Op::Select)?;
    let condition = match e.ty(data.reg(0)) {
        Type::Scalar(BOOLEAN) | Type::Vector { .. } => return None,
        _ if !has_parts(e, e.ty(data.defs[0])) => return None,
        Type::Scalar(1) => e.extend(data.reg(0), BOOLEAN, Extension::Zero),
        ty => e.compare_with(BOOLEAN, Predicate::Ne, data.reg(0), Bits::zero(ty.width())),
    };
    let result = e.select(condition, data.reg(1), data.reg(2));
    e.finish(inst, &[result])
}

/// For what gives a mask if it takes masks, and for a freeze, which may give any bits.
fn operation(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    use Op::{And, Freeze, Or, Select, Xor};
    let data = e[inst].clone();
    matches!(
        data.opcode,
        Opcode::Op(And | Or | Xor | Select | Freeze) | Opcode::Vector(VectorOp::Shuffle)
    )
    .then_some(())?;
    let ty = e.ty(data.defs[0]);
    let values = data.uses().skip(usize::from(data.op() == Some(Select)));
    (has_mask(e, ty) && values.into_iter().all(|it| has_mask(e, e.ty(it)))).then_some(())?;
    let width = e.mask_width(ty, data.uses());
    let widened = |(index, operand): (usize, &Operand)| match operand.as_reg() {
        Some(reg) if index > 0 || data.op() != Some(Select) => e.mask(reg, width).into(),
        _ => operand.clone(),
    };
    let operands = Vec::from_iter(data.operands.iter().enumerate().map(widened));
    let wide = e.build(data.opcode, integers(ty, width), operands);
    e.finish_condition(inst, wide, data.op() != Some(Freeze))
}

fn phi(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Opcode::Phi)?;
    let ty = Some(e.ty(data.defs[0])).filter(|&it| has_mask(e, it))?;
    let width = e.mask_width(ty, data.uses());
    let wide = e.split_phi(inst, |e, value| Regs::from_slice(&[e.mask(value, width)]));
    e.finish_condition(inst, wide[0], false)
}

/// Takes one lane of a mask, or reduces it.
fn read(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let opcode = match e[inst].opcode {
        Opcode::Vector(VectorOp::Extract) => VectorOp::Extract,
        Opcode::Vector(VectorOp::Reduce(Op::Or | Op::UMax)) => VectorOp::Reduce(Op::UMax),
        Opcode::Vector(VectorOp::Reduce(Op::And | Op::UMin)) => VectorOp::Reduce(Op::UMin),
        Opcode::Vector(VectorOp::Reduce(Op::Xor | Op::Add)) => VectorOp::Reduce(Op::Add),
        _ => return None,
    };
    let mut operands = e[inst].operands.clone();
    let (wide, _) = e.mask_under(e[inst].reg(0))?;
    let lane = e.ty(wide).lane();
    operands[0] = e.mask(e[inst].reg(0), lane.width()).into();
    let result = e.new_reg(lane);
    e.insert(InstData::new(opcode, &[result], operands));
    e.finish_truncated(inst, result)
}

/// Keeps another bit of each lane, and adds them up.
fn to_bits(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, Op::Bitcast)?;
    let (Type::Scalar(count @ ..=32), (wide, _)) = (e.ty(data.defs[0]), e.mask_under(data.reg(0))?)
    else {
        return None;
    };
    let width = e.ty(wide).lane().width().max(count.next_power_of_two());
    let mask = e.mask(data.reg(0), width);
    let bits = (0..count).map(|lane| Bits::power_of_two(width, lane));
    let weights = e.typed_bits(e.ty(mask), bits.reduce(|low, high| high.concat(&low))?);
    let kept = e.binary(Op::And, mask, weights);
    let total = e.build(VectorOp::Reduce(Op::Add), Type::Scalar(width), [kept.into()]);
    e.finish_truncated(inst, total)
}
