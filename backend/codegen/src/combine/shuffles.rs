//! Joins what moves lanes: a shuffle with the shuffles that feed it, where the lanes come from two
//! vectors at most, and insertions and shuffles with a vector whose lanes are known.

use crate::editor::{Build, Editor, Regs};
use crate::rules::{Native, Table};
use lockstep_ir::mir::{Inst, InstData, Opcode, Operand, Reg};
use lockstep_ir::vector::{Mask, VectorOp};
use smallvec::SmallVec;

pub(super) const STEPS: &[Native] = &[
    Native::new("shuffle-of-shuffles", &[Table::Early], "vector", join),
    Native::new("move-known-lanes", &[Table::Early], "vector", rebuild),
];

/// Each insertion of a chain lists the lanes again.
const MAX_KNOWN_LANES: u32 = 16;

/// The lanes of a constant, or of a vector that is built for one user alone.
fn known_lanes(e: &mut Editor<'_>, vector: Reg) -> Option<Regs> {
    let is_built = e.look(vector).opcode == VectorOp::Build.into() && e.has_one_use(vector);
    let is_known = is_built || e.constant(vector).is_some();
    (is_known && e.ty(vector).lanes() <= MAX_KNOWN_LANES).then(|| e.lanes(vector))
}

fn rebuild(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let data = e[inst].clone();
    let lanes: Regs = match data.opcode {
        Opcode::Vector(VectorOp::Insert) => {
            let index = e.constant(data.reg(2))?.saturating_u32();
            let mut lanes = known_lanes(e, data.reg(0))?;
            *lanes.get_mut(index as usize)? = data.reg(1);
            lanes
        }
        Opcode::Vector(VectorOp::Shuffle) => {
            let both = [known_lanes(e, data.reg(0))?, known_lanes(e, data.reg(1))?].concat();
            data.mask().iter().map(|lane| both[lane.unwrap_or(0) as usize]).collect()
        }
        _ => return None,
    };
    let result = e.build_vector(e.ty(data.defs[0]), &lanes);
    e.finish(inst, &[result])
}

/// The vector that gives `lane` of a shuffle's result, and the lane there.
fn source(e: &Editor<'_>, shuffle: &InstData, lane: usize) -> Option<(Reg, u32)> {
    let (index, count) = (shuffle.mask()[lane]?, e.ty(shuffle.reg(0)).lanes());
    Some((shuffle.reg((index / count) as usize), index % count))
}

fn join(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let outer = (e[inst].opcode == VectorOp::Shuffle.into()).then(|| e[inst].clone())?;
    let (mut vectors, mut is_shorter) = (SmallVec::<[Reg; 2]>::new(), false);
    let mut mask = Vec::new();
    for lane in 0..outer.mask().len() {
        let mut origin = source(e, &outer, lane);
        if let Some((vector, lane)) = origin
            && e.look(vector).opcode == VectorOp::Shuffle.into()
        {
            (origin, is_shorter) = (source(e, &e[e.def(vector)], lane as usize), true);
        }
        mask.push(origin.map(|(vector, lane)| {
            let place = vectors.iter().position(|&known| known == vector).unwrap_or_else(|| {
                vectors.push(vector);
                vectors.len() - 1
            });
            place as u32 * e.ty(vector).lanes() + lane
        }));
    }
    let (first, last) = (*vectors.first()?, *vectors.last()?);
    (is_shorter && vectors.len() <= 2 && e.ty(first) == e.ty(last)).then_some(())?;
    let operands = [first.into(), last.into(), Operand::Mask(Mask::from(mask))];
    e.rebuild(inst, InstData::new(VectorOp::Shuffle, &[], operands))
}
