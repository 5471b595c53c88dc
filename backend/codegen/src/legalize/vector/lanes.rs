//! Moves lanes within and between the vectors that registers hold, and to and from scalars.

use super::parts::Source;
use super::{FEWER, has_parts, require};
use crate::editor::{Build, Editor, Regs};
use crate::rules::Native;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, InstData, Opcode, Reg, Type};
use lockstep_ir::vector::VectorOp;

pub(in crate::legalize) const STEPS: &[Native] = &[
    Native::new("shuffle-parts", FEWER, "vector", shuffle),
    Native::new("build-by-insertion", FEWER, "vector", build),
    Native::new("split-by-extraction", FEWER, "vector", split),
    Native::new("extract-from-part", FEWER, "vector", extract),
    Native::new("insert-into-part", FEWER, "vector", insert),
];

/// The width of the scalar that a narrower lane travels in.
pub(super) const CARRIER: u32 = 32;

fn shuffle(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, VectorOp::Shuffle)?;
    let ty = Some(e.ty(data.defs[0])).filter(|&it| has_parts(e, it))?;
    let (each, count) = (e.ty(data.reg(0)).lanes(), e.part_lanes(ty));
    let source = |lane: &Option<u32>| match *lane {
        Some(lane) => e.trace(data.reg((lane / each) as usize), lane % each),
        None => Some(Source::Any),
    };
    let mut sources: Vec<Source> = data.mask().iter().map(source).collect::<Option<_>>()?;
    sources.resize(ty.lanes().next_multiple_of(count) as usize, Source::Any);
    let (mut parts, mut last) = (Regs::new(), None);
    for lanes in sources.chunks(count as usize) {
        let same = parts.last().copied().filter(|_| last == Some(lanes));
        last = Some(lanes);
        parts.push(same.unwrap_or_else(|| e.gather(Type::vector(count, ty.lane()), lanes)));
    }
    let result = e.join(ty, &parts);
    e.finish(inst, &[result])
}

/// Starts from a splat of the commonest scalar, or else from the constant lanes.
fn build(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, VectorOp::Build)?;
    let (ty, lanes): (_, Regs) = (e.ty(data.defs[0]), data.uses().collect());
    let count = |value: Reg| lanes.iter().filter(|&&it| it == value).count();
    let (constants, variables): (Regs, Regs) =
        lanes.iter().copied().partition(|&it| e.constant(it).is_some());
    let common = variables.iter().copied().max_by_key(|&it| count(it));
    let splat = common.filter(|&it| count(it) > constants.len() + 1);
    let mut vector = match splat {
        Some(value) => {
            let zero = e.zero(ty);
            let single = e.insert_lane(zero, value, 0);
            e.shuffle([single, zero], lanes.iter().map(|_| Some(0)))
        }
        None => e.constant_lanes(ty, &Vec::from_iter(lanes.iter().map(|&it| e.scalar_source(it)))),
    };
    for (lane, &value) in (0..).zip(&lanes) {
        if splat.map_or(variables.contains(&value), |it| it != value) {
            vector = e.insert_lane(vector, value, lane);
        }
    }
    e.finish(inst, &[vector])
}

fn split(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let vector = require(e, inst, VectorOp::Split)?.reg(0);
    let ty = Some(e.ty(vector)).filter(|&it| e.isa.holds(it))?;
    let lanes: Regs = (0..ty.lanes()).map(|lane| e.extract_lane(vector, lane)).collect();
    e.finish(inst, &lanes)
}

/// The lane that the last operand names, if that is a constant and the vector is kept in parts.
fn named_lane(e: &Editor<'_>, data: &InstData) -> Option<u32> {
    let (ty, index) = (e.ty(data.reg(0)), e.constant(data.uses().last()?)?.saturating_u32());
    let is_known =
        matches!(e[e.def(data.reg(0))].opcode, Opcode::Constant | Opcode::Vector(VectorOp::Build));
    let is_kept = e.isa.holds(ty) && data.opcode == VectorOp::Insert.into();
    (has_parts(e, ty) && index < ty.lanes() && (is_kept || !is_known)).then_some(index)
}

/// Whether it is such an extraction or insertion as takes a register apart, or puts one together.
pub(super) fn is_move_in_register(e: &Editor<'_>, data: &InstData) -> bool {
    e.isa.holds(e.ty(data.reg(0))) && named_lane(e, data).is_some()
}

fn extract(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, VectorOp::Extract)?;
    let (lane, ty) = (named_lane(e, &data)?, e.ty(data.defs[0]));
    let count = e.part_lanes(e.ty(data.reg(0)));
    let (part, lane) = match e.trace(data.reg(0), lane) {
        Some(Source::Lane(part, lane)) => (part, lane),
        _ => (e.part(data.reg(0), lane / count * count, count), lane % count),
    };
    if ty.width() >= CARRIER {
        let result = e.extract_lane(part, lane);
        return e.finish(inst, &[result]);
    }
    // A lane of a vector that is being built is at hand.
    if e[e.def(part)].opcode == VectorOp::Build.into() {
        let result = e.look(part).reg(lane as usize);
        return e.finish(inst, &[result]);
    }
    let index = e.number(32, lane.into());
    let wide = e.build(VectorOp::Extract, Type::Scalar(CARRIER), [part.into(), index.into()]);
    e.finish_truncated(inst, wide)
}

fn insert(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = require(e, inst, VectorOp::Insert)?;
    let (lane, ty, mut value) = (named_lane(e, &data)?, e.ty(data.defs[0]), data.reg(1));
    if e.width(value) < CARRIER {
        value = e.extend(value, CARRIER, Extension::None);
    }
    let count = e.part_lanes(ty);
    let mut parts = e.parts(data.reg(0), count);
    let part = &mut parts[(lane / count) as usize];
    *part = e.insert_lane(*part, value, lane % count);
    let result = e.join(ty, &parts);
    e.finish(inst, &[result])
}
