//! Orders the blocks so that the branches that run most often fall through.
//!
//! Edges are taken from hottest to coldest, and each joins two chains of blocks if it can (Pettis
//! and Hansen's method). A jump counts for more than a side of a conditional branch, which is what
//! rotates a loop that tests at its top. Chains keep the order of the input, in which loops are
//! contiguous, with those that never return at the end.

use super::blocks::{Block, Branch};
use super::emitter::Description;
use super::tails;
use super::word::Assembler;

/// How often a loop is taken to repeat.
const ITERATIONS: f64 = 8.0;

/// `blocks` come after their dominators, and none falls through.
pub(super) fn arrange(
    blocks: &mut Vec<Block>,
    merges_tails: bool,
    out: &Assembler,
    target: &Description,
) {
    let mut flows = estimate(blocks);
    bypass_empty(blocks);
    if merges_tails {
        tails::merge(blocks, &mut flows, out, target);
        bypass_empty(blocks);
    }
    let order = chain(blocks, &flows);
    let mut place = vec![usize::MAX; blocks.len()];
    order.iter().enumerate().for_each(|(index, &block)| place[block] = index);
    *blocks = order.iter().map(|&block| std::mem::take(&mut blocks[block])).collect();
    for (index, block) in blocks.iter_mut().enumerate() {
        block.retarget(|target| place[target]);
        fall_through(block, index + 1);
    }
}

/// How often each block's branches are taken, for one entry of the function.
fn estimate(blocks: &[Block]) -> Vec<[f64; 2]> {
    let mut inflow = vec![0.0; blocks.len()];
    inflow[0] = 1.0;
    let (mut flows, mut targets) = (vec![[0.0; 2]; blocks.len()], Vec::new());
    for (index, block) in blocks.iter().enumerate() {
        let limit = ITERATIONS.powi(block.depth.min(64) as i32);
        let frequency = f64::clamp(inflow[index], 1e-30, limit);
        let weight = |target: usize| match &blocks[target] {
            next if next.cold => 1e-4,
            next if next.depth < block.depth => 1.0 / (ITERATIONS - 1.0),
            _ => 1.0,
        };
        targets.clear();
        block.targets().for_each(|target| targets.push(target));
        let total: f64 = targets.iter().copied().map(weight).sum();
        for (edge, &target) in targets.iter().enumerate() {
            let flow = frequency * weight(target) / total;
            let enters_loop = blocks[target].depth > block.depth;
            inflow[target] += if enters_loop { flow * ITERATIONS } else { flow };
            flows[index][edge.min(1)] = flow;
        }
    }
    flows
}

/// Sends each branch past the blocks that only jump on.
fn bypass_empty(blocks: &mut [Block]) {
    let mut destination: Vec<usize> = (0..blocks.len()).collect();
    for (index, block) in blocks.iter().enumerate().skip(1).rev() {
        if let ([], [jump]) = (&block.words[..], &block.branches[..]) {
            destination[index] = destination[jump.target];
        }
    }
    for block in blocks {
        block.retarget(|target| destination[target]);
        if matches!(&block.branches[..], [branch, jump] if branch.target == jump.target) {
            block.branches.remove(0);
        }
    }
}

fn reachable(blocks: &[Block]) -> Vec<bool> {
    let (mut seen, mut pending) = (vec![false; blocks.len()], vec![0]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut seen[block], true) {
            blocks[block].targets().for_each(|target| pending.push(target));
        }
    }
    seen
}

/// The reachable blocks in their final order.
fn chain(blocks: &[Block], flows: &[[f64; 2]]) -> Vec<usize> {
    let live = reachable(blocks);
    let mut edges = Vec::with_capacity(2 * blocks.len());
    for (from, block) in blocks.iter().enumerate().filter(|&(from, _)| live[from]) {
        for (branch, flow) in block.branches.iter().zip(flows[from]) {
            let worth = match block.branches.len() {
                1 => flow,
                _ if branch.target <= from || blocks[branch.target].cold != block.cold => continue,
                _ => flow / 2.0,
            };
            // The bits of a float that is not negative are in the order of its value.
            edges.push(
                (u128::from(!worth.to_bits()) << 64) | (from as u128) << 32 | branch.target as u128,
            );
        }
    }
    edges.sort_unstable();
    let (mut next, mut is_head) = (vec![None; blocks.len()], live);
    // For the head and the tail of a chain, its other end.
    let mut other_end: Vec<usize> = (0..blocks.len()).collect();
    for (from, to) in edges.into_iter().map(|it| ((it >> 32) as u32 as usize, it as u32 as usize)) {
        if next[from].is_none() && is_head[to] && other_end[from] != to {
            let (head, tail) = (other_end[from], other_end[to]);
            (other_end[head], other_end[tail]) = (tail, head);
            (next[from], is_head[to]) = (Some(to), false);
        }
    }
    let members = |head: usize| std::iter::successors(Some(head), |&block| next[block]);
    let mut heads: Vec<usize> = (0..blocks.len()).filter(|&block| is_head[block]).collect();
    heads.sort_by_cached_key(|&head| (blocks[head].cold, members(head).min()));
    heads.into_iter().flat_map(members).collect()
}

fn fall_through(block: &mut Block, next: usize) {
    if let [Branch { condition: Some(condition), target, .. }, jump] = &mut block.branches[..]
        // When both must stay, the one that closes a loop should be the only one that runs.
        && (*target == next || jump.target < next && *target > next)
    {
        *condition = planted!("branch-not-inverted", *condition, condition.inverted());
        std::mem::swap(target, &mut jump.target);
    }
    if block.branches.last().is_some_and(|jump| jump.target == next) {
        block.branches.pop();
    }
}
