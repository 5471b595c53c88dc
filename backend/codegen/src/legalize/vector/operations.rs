//! Does an operation on vectors one part at a time, and a conversion one width at a time.

use super::lanes::CARRIER;
use super::{FEWER, has_mask, has_parts, integers, require};
use crate::editor::{Build, Editor, Regs};
use crate::legality::Action;
use crate::rules::Native;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, InstData, Opcode, Operand, Reg, Type};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Op, Shape};

pub(in crate::legalize) const STEPS: &[Native] = &[
    Native::new("forward-vector", FEWER, "vector", forward),
    Native::new("convert-in-steps", FEWER, "vector", convert),
    Native::new("operate-on-parts", FEWER, "vector", operation),
    Native::new("bitcast-parts", FEWER, "vector", bitcast),
    Native::new("phi-of-parts", FEWER, "vector", phi),
    Native::new("reduce-parts", FEWER, "vector", reduce),
];

fn forward(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    matches!(e[inst].op()?, Op::Copy | Op::AssertSExt | Op::AssertZExt).then_some(())?;
    e.finish(inst, &[e[inst].reg(0)])
}

/// Only integers change their width, by doubling or halving it, and single floats become doubles.
fn convert(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, source) = (e[inst].op()?, e[inst].reg(0));
    let (to, from) = (e.ty(e[inst].defs[0]), e.ty(source));
    let (wanted, given) = (to.lane().width(), from.lane().width());
    (has_parts(e, to) && (has_parts(e, from) || has_mask(e, from))).then_some(())?;
    let (op, between) = match op {
        Op::AnyExt => (Op::ZExt, source),
        Op::ZExt | Op::SExt if wanted > 2 * given => (op, e.resize_lanes(source, op, 2 * given)),
        Op::Trunc if given > 2 * wanted => (op, e.resize_lanes(source, op, given / 2)),
        Op::SIToFP if wanted > given => (op, e.resize_lanes(source, Op::SExt, wanted)),
        Op::UIToFP if wanted > given => (op, e.resize_lanes(source, Op::ZExt, wanted)),
        Op::FPToSI | Op::FPToUI if wanted < given => {
            (Op::Trunc, e.op(op, integers(to, given), &[source]))
        }
        _ if op.shape() == Shape::FloatToInt && wanted > given && from.lane().is_float() => {
            (op, e.op(Op::FPExt, Type::vector(to.lanes(), Type::Float(wanted)), &[source]))
        }
        _ => return None,
    };
    let result = e.op(op, to, &[between]);
    e.finish(inst, &[result])
}

/// No operation that may be undefined is legal, so the padding does no harm.
fn operation(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = Some(e[inst].clone()).filter(|it| it.op().is_some_and(|op| op != Op::Bitcast))?;
    let (&[result], true) = (&data.defs[..], data.op().is_some_and(|op| !op.is_division())) else {
        return None;
    };
    let vectors = Vec::from_iter(e.query(inst).types().filter(|it| it.is_vector()));
    let is_held = vectors.iter().all(|&it| e.isa.holds(it));
    (!is_held && vectors.iter().all(|&it| has_parts(e, it))).then_some(())?;
    let widest = *vectors.iter().max_by_key(|it| it.width())?;
    let count = match vectors.iter().all(|it| it.width() == widest.width()) {
        true => e.part_lanes(widest),
        false => e.longest_vector() / widest.lane().width(),
    };
    let (ty, mut parts) = (e.ty(result), Regs::new());
    for first in (0..ty.lanes()).step_by(count as usize) {
        let part = |operand: &Operand| match operand.as_reg().filter(|&it| e.ty(it).is_vector()) {
            Some(vector) => e.part(vector, first, count).into(),
            None => operand.clone(),
        };
        let operands = Vec::from_iter(data.operands.iter().map(part));
        parts.push(e.new_reg(Type::vector(count, ty.lane())));
        let own = InstData::new(data.opcode, &parts[parts.len() - 1..], operands);
        let own = e.insert(InstData { flags: data.flags, ..own });
        (e.action(own) != Action::FewerElements).then_some(())?;
    }
    let result = e.join(ty, &parts);
    e.finish(inst, &[result])
}

/// A scalar is a vector of one lane, or if it is wider than any, of two words.
fn bitcast(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let mut source = require(e, inst, Op::Bitcast)?.reg(0);
    let (to, from) = (e.ty(e[inst].defs[0]), e.ty(source));
    let words = Type::vector(2, Type::Scalar(e.word()));
    let is_fit = |ty: Type| has_parts(e, ty) || !ty.is_vector() && e.isa.has_lanes_of(ty);
    let is_built = e[e.def(source)].opcode == VectorOp::Build.into();
    if is_built && !to.is_vector() {
        return None;
    } else if !is_fit(to) || !is_fit(from) {
        let is_worth_it = |ty: Type| e.isa.holds(ty) && ty != words && ty.width() == words.width();
        // Between two vectors, a word would spread the poison of a narrower lane.
        let is_wanted =
            (is_worth_it(to) || is_worth_it(from)) && to.is_vector() != from.is_vector();
        let between = (is_wanted && to != words && from != words).then(|| e.cast(source, words))?;
        return e.finish_cast(inst, between);
    }
    if !from.is_vector() {
        source = e.build_vector(Type::vector(1, from), &[source]);
    }
    let width = e.part_width(to.width());
    let part = Type::vector(width / to.lane().width(), to.lane());
    let parts = e.parts(source, width / from.lane().width());
    let parts: Regs = parts.into_iter().map(|it| e.cast(it, part)).collect();
    let result = if to.is_vector() { e.join(to, &parts) } else { e.extract_lane(parts[0], 0) };
    e.finish(inst, &[result])
}

fn phi(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let ty = e.ty(require(e, inst, Opcode::Phi)?.defs[0]);
    let count = has_parts(e, ty).then(|| e.part_lanes(ty))?;
    let parts = e.split_phi(inst, |e, value| e.parts(value, count));
    let result = e.join(ty, &parts);
    e.finish(inst, &[result])
}

fn reduce(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    use Op::{Add, And, Or, SMax, SMin, UMax, UMin, Xor};
    let Opcode::Vector(VectorOp::Reduce(op @ (Add | And | Or | Xor | SMin | SMax | UMin | UMax))) =
        e[inst].opcode
    else {
        return None;
    };
    let (vector, opcode) = (e[inst].reg(0), e[inst].opcode);
    let ty = Some(e.ty(vector)).filter(|&it| has_parts(e, it) && it.lanes() > 2)?;
    let (lane, shortest) = (ty.lane(), e.part_width(1));
    let is_bitwise = matches!(op, And | Or | Xor);
    let count = if is_bitwise && ty.width() <= e.longest_vector() {
        shortest / lane.width()
    } else {
        e.part_lanes(ty)
    };
    (ty.lanes() % count == 0).then_some(())?;
    if ty.lanes() > count {
        let parts = e.parts(vector, count);
        let folded = parts.into_iter().reduce(|a, b| e.binary(op, a, b))?;
        let result = e.build(opcode, lane, [folded.into()]);
        return e.finish(inst, &[result]);
    }
    let total = match is_bitwise {
        true => fold_word(e, op, vector),
        false if lane.width() < CARRIER => e.build(opcode, Type::Scalar(CARRIER), [vector.into()]),
        false => return None,
    };
    let result = e.resize(total, lane.width(), Extension::None);
    e.finish(inst, &[result])
}

/// Reduces a vector that fits a general register, where the result is the lowest lane.
fn fold_word(e: &mut Editor<'_>, op: Op, vector: Reg) -> Reg {
    let (ty, mut word) = (e.ty(vector), e.as_integer(vector));
    for level in (0..ty.lanes().ilog2()).rev() {
        let high = e.shift(Op::LShr, word, ty.lane().width() << level);
        word = e.binary(op, word, high);
    }
    word
}
