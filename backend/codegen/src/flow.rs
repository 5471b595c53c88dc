//! Simplifies the control flow: branches whose way is known, blocks that nothing reaches, and
//! values that only feed each other around a loop.

use crate::Fault;
use crate::editor::Editor;
use crate::step_names::RuleId;
use cranelift_entity::SecondaryMap;
use lockstep_ir::mir::{Block, Function, Inst, InstData, Opcode};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;

pub(crate) fn simplify(e: &mut Editor<'_>) -> Result<(), Fault> {
    let terminators: Vec<Inst> = e.blocks().filter_map(|block| e.terminator(block)).collect();
    for branch in terminators {
        if let Some(taken) = known_way(e, &e[branch]) {
            e.optional_step(RuleId::FOLD_BRANCH, branch, |e| fold_branch(e, branch, taken));
        }
    }
    erase_unreachable(e);
    erase_dead_cycles(e);
    Ok(())
}

fn known_way(e: &Editor<'_>, branch: &InstData) -> Option<Block> {
    if !matches!(branch.opcode, Opcode::Branch | Opcode::Switch) {
        return None;
    }
    let first = branch.blocks().next()?;
    let Some(key) = e.constant(branch.reg(0)) else {
        return branch.blocks().all(|block| block == first).then_some(first);
    };
    if branch.opcode == Opcode::Branch {
        return branch.blocks().nth(key.is_zero().into());
    }
    branch.operands[2..]
        .chunks(2)
        .find(|case| case[0].as_imm() == Some(key))
        .map_or(Some(first), |case| case[1].as_block())
}

fn fold_branch(e: &mut Editor<'_>, branch: Inst, taken: Block) -> Option<()> {
    let abandoned: BTreeSet<Block> = e[branch].blocks().filter(|&block| block != taken).collect();
    e.insert(InstData::new(Opcode::Jump, &[], [taken.into()]));
    e.erase(branch);
    let gone = FxHashMap::from_iter([(e.block_of(branch), Vec::new())]);
    abandoned.into_iter().for_each(|block| e.redirect_phis(block, &gone));
    Some(())
}

pub(crate) fn erase_unreachable(e: &mut Editor<'_>) {
    if e.block_order().len() == e.blocks().count() {
        return;
    }
    let mut reached = SecondaryMap::<Block, bool>::new();
    e.block_order().iter().for_each(|&block| reached[block] = true);
    let lost: Vec<Block> = e.blocks().filter(|&block| !reached[block]).collect();
    let insts: Vec<Inst> = lost.iter().flat_map(|&block| e.insts(block)).collect();
    let Some(&first) = insts.first() else { return };
    let joins: BTreeSet<Block> = lost
        .iter()
        .flat_map(|&block| e.successors(block))
        .filter(|&block| reached[block])
        .collect();
    let gone: FxHashMap<Block, Vec<Block>> =
        lost.iter().map(|&block| (block, Vec::new())).collect();
    e.step(RuleId::UNREACHABLE, first, |e| {
        insts.iter().for_each(|&inst| e.erase(inst));
        joins.iter().for_each(|&block| e.redirect_phis(block, &gone));
        Some(())
    });
}

/// The editor erases what has no use, which misses a counter that only counts.
pub(crate) fn erase_dead_cycles(e: &mut Editor<'_>) {
    let function: &Function = e;
    // Without a cycle, the editor has seen to it, and each cycle has a phi.
    if !function
        .blocks()
        .any(|block| function.phis(block).any(|phi| !is_plainly_live(function, phi)))
    {
        return;
    }
    let mut live = SecondaryMap::<Inst, bool>::new();
    live.resize(e.inst_capacity());
    let mut stack = Vec::new();
    for root in e.all_insts().filter(|&inst| !e[inst].is_removable()) {
        live[root] = true;
        stack.push(root);
        while let Some(inst) = stack.pop() {
            for def in e[inst].uses().map(|reg| e.def(reg)) {
                if !std::mem::replace(&mut live[def], true) {
                    stack.push(def);
                }
            }
        }
    }
    let dead: Vec<Inst> = e.all_insts().filter(|&inst| !live[inst]).collect();
    if let Some(&first) = dead.first() {
        e.optional_step(RuleId::DEAD_CYCLES, first, |e| {
            dead.iter().for_each(|&inst| e.erase(inst));
            Some(())
        });
    }
}

/// Whether a short search finds something with an effect that needs `inst`.
fn is_plainly_live(function: &Function, inst: Inst) -> bool {
    const MOST_SEEN: usize = 24;
    let (mut seen, mut done) = (SmallVec::<[Inst; MOST_SEEN]>::from_elem(inst, 1), 0);
    while let Some(&inst) = seen.get(done) {
        for site in function[inst].defs.iter().flat_map(|&reg| function.uses(reg)).take(MOST_SEEN) {
            if !function[site.inst].is_removable() {
                return true;
            }
            if seen.len() < MOST_SEEN && !seen.contains(&site.inst) {
                seen.push(site.inst);
            }
        }
        done += 1;
    }
    false
}
