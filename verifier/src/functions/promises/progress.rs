//! The blocks that `llvm.loop.mustprogress` speaks of: those of its loop, with all that they call.

use crate::program::Program;
use crate::prover::Side;
use lockstep_ir::graph::Graph;
use lockstep_ir::llvm::BlockId;
use rustc_hash::FxHashSet;

/// Where it is unclear, the source is taken to promise the least and the target the most.
pub(in crate::functions) fn progressing_blocks(
    program: &Program<'_>,
    side: Side,
) -> FxHashSet<usize> {
    let (marked, mut all) = (&program.annotations.latches, FxHashSet::default());
    if marked.is_empty() {
        return all;
    }
    let (id, number) =
        (|it: usize| BlockId::from_u32(it as u32), |it: BlockId| it.as_u32() as usize);
    let graph =
        Graph::new(id(0), |it| program.blocks[number(it)].successors.iter().map(|&it| id(it)));
    let mut strays = marked.clone();
    for &header in graph.order() {
        let latches = graph.predecessors(header).iter().filter(|&&it| graph.dominates(header, it));
        let mut pending = Vec::from_iter(latches.copied());
        let count = pending.iter().filter(|&&it| marked.contains(&number(it))).count();
        pending.iter().for_each(|&it| _ = strays.remove(&number(it)));
        if count == 0 || side == Side::Old && count < pending.len() {
            continue;
        }
        let mut blocks = FxHashSet::from_iter([number(header)]);
        while let Some(block) = pending.pop() {
            if blocks.insert(number(block)) {
                pending.extend(graph.predecessors(block));
            }
        }
        all.extend(blocks);
    }
    if side == Side::New && !strays.is_empty() {
        all.extend(0..program.blocks.len());
    }
    all
}
