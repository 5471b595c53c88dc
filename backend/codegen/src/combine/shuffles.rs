//! Joins a shuffle with the shuffles that feed it, where the lanes come from two vectors at most.

use crate::editor::Editor;
use crate::rules::{Native, Table};
use lockstep_ir::mir::{Inst, InstData, Operand, Reg};
use lockstep_ir::vector::{Mask, VectorOp};
use smallvec::SmallVec;

pub(super) const STEPS: &[Native] =
    &[Native::new("shuffle-of-shuffles", &[Table::Early], "vector", join)];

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
