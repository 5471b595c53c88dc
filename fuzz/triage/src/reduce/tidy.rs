//! Repairs a body after edits, and removes what they left useless. Nothing here changes what a
//! function does, and all of it takes linear time.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use lockstep_driver::bodies::listed;
use lockstep_ir::graph::Graph;
use lockstep_ir::llvm::{BlockId, Body, Constant, Inst, InstId, InstKind, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) type Substitution = FxHashMap<InstId, Value>;

pub(super) fn uses(inst: &Inst) -> impl Iterator<Item = InstId> + '_ {
    inst.operands.iter().filter_map(|it| if let Value::Inst(id) = it { Some(*id) } else { None })
}

/// Removes the instructions that are keys, and gives their uses the values.
pub(super) fn substitute(body: &mut Body, mut values: Substitution) {
    for id in body.insts.keys() {
        let (mut chain, mut value) = (Vec::new(), Value::Inst(id));
        while let Value::Inst(link) = value
            && let Some(next) = values.get_mut(&link)
        {
            // The zero ends a chain of phis that comes round to itself.
            value = std::mem::replace(next, Value::Constant(Constant::zero(&body.insts[link].ty)));
            chain.push(link);
        }
        values.extend(chain.into_iter().map(|link| (link, value.clone())));
    }
    body.blocks.values_mut().for_each(|block| block.insts.retain(|id| !values.contains_key(id)));
    for operand in body.insts.values_mut().flat_map(|inst| &mut inst.operands) {
        if let Value::Inst(id) = operand
            && let Some(value) = values.get(id)
        {
            *operand = value.clone();
        }
    }
}

/// Without `sweep`, instructions that nothing uses stay, and so do empty blocks and phis of one value.
pub(super) fn tidy(body: &mut Body, sweep: bool) {
    drop_lost_edges(body, sweep);
    if sweep {
        drop_unused(body);
        bypass_empty_blocks(body);
        drop_lost_edges(body, sweep);
        drop_unused(body);
    }
    join_blocks(body);
    compact(body);
}

fn is_phi(inst: &Inst) -> bool {
    matches!(inst.kind, InstKind::Phi(_))
}

/// Empties the blocks that cannot be reached, and gives each phi the edges that are left.
fn drop_lost_edges(body: &mut Body, sweep: bool) {
    let graph = Graph::new(body.entry(), |block| body.successors(block));
    let mut edges = FxHashMap::<(BlockId, BlockId), usize>::default();
    for &from in graph.order() {
        body.successors(from).into_iter().for_each(|to| *edges.entry((from, to)).or_default() += 1);
    }
    let mut trivial = Substitution::default();
    for (to, block) in &mut body.blocks {
        block.insts.retain(|_| graph.position(to).is_some());
        for &id in &block.insts {
            let Inst { kind: InstKind::Phi(sources), operands, .. } = &mut body.insts[id] else {
                break;
            };
            let mut done = FxHashSet::default();
            let entries = std::mem::take(sources).into_iter().zip(std::mem::take(operands));
            for (from, value) in entries.filter(|(from, _)| done.insert(*from)) {
                let count = edges.get(&(from, to)).copied().unwrap_or(0);
                sources.extend(std::iter::repeat_n(from, count));
                operands.extend(std::iter::repeat_n(value, count));
            }
            if sweep && let [only] = &operands[..] {
                trivial.insert(id, only.clone());
            }
        }
    }
    substitute(body, trivial);
}

fn drop_unused(body: &mut Body) {
    let has_effect = |inst: &Inst| match inst.kind {
        InstKind::Load(access) => access.volatile,
        InstKind::Call(_) | InstKind::Effect(_) | InstKind::LandingPad(_) => true,
        _ => inst.ty == Type::Void,
    };
    let mut pending: Vec<_> = listed(body).filter(|it| has_effect(it.1)).map(|it| it.0).collect();
    let mut live = SecondaryMap::<InstId, bool>::new();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id], true) {
            pending.extend(uses(&body.insts[id]));
        }
    }
    body.blocks.values_mut().for_each(|block| block.insts.retain(|&id| live[id]));
}

/// Successors come first, so a whole region of empty blocks goes at once.
fn bypass_empty_blocks(body: &mut Body) {
    let graph = Graph::new(body.entry(), |block| body.successors(block));
    let mut onward = FxHashMap::default();
    for &block in graph.order().iter().rev() {
        let last = *body.blocks[block].insts.last().expect("a block has a terminator");
        for target in body.insts[last].kind.blocks_mut() {
            *target = onward.get(target).copied().unwrap_or(*target);
        }
        let successors = body.successors(block);
        let has_phis = |to: BlockId| is_phi(&body.insts[body.blocks[to].insts[0]]);
        if let Some(&to) = successors.first().filter(|&to| successors.iter().all(|it| it == to)) {
            if body.blocks[block].insts.len() == 1 && !has_phis(to) {
                onward.insert(block, to);
            }
            body.insts[last] = Inst::new(InstKind::Jump(to), Type::Void, []);
        }
    }
}

/// Appends to each block the one that only it jumps to.
fn join_blocks(body: &mut Body) {
    let mut entries = SecondaryMap::<BlockId, u32>::new();
    body.blocks.keys().flat_map(|block| body.successors(block)).for_each(|to| entries[to] += 1);
    let mut homes = FxHashMap::default();
    for &block in Graph::new(body.entry(), |block| body.successors(block)).order() {
        while let Some(&last) = body.blocks[block].insts.last()
            && let InstKind::Jump(next) = body.insts[last].kind
            && entries[next] == 1
            && !is_phi(&body.insts[body.blocks[next].insts[0]])
        {
            let moved = std::mem::take(&mut body.blocks[next].insts);
            body.blocks[block].insts.pop();
            body.blocks[block].insts.extend(moved);
            homes.insert(next, block);
        }
    }
    for source in body.insts.values_mut().flat_map(|inst| inst.kind.blocks_mut()) {
        *source = homes.get(source).copied().unwrap_or(*source);
    }
}

/// Renumbers what is left. A use of an instruction that is gone becomes zero.
fn compact(body: &mut Body) {
    let (mut blocks, mut insts) = (PrimaryMap::new(), PrimaryMap::new());
    let (mut block_ids, mut inst_ids) = (FxHashMap::default(), FxHashMap::default());
    for (old, block) in body.blocks.iter_mut().filter(|(_, block)| !block.insts.is_empty()) {
        for id in &mut block.insts {
            let new: InstId = insts.push(body.insts[*id].clone());
            inst_ids.insert(std::mem::replace(id, new), new);
        }
        block_ids.insert(old, blocks.push(std::mem::take(block)));
    }
    for Inst { kind, operands, .. } in insts.values_mut() {
        kind.blocks_mut().into_iter().for_each(|block| *block = block_ids[block]);
        for operand in operands {
            if let Value::Inst(id) = *operand {
                let lost = || Value::Constant(Constant::zero(&body.insts[id].ty));
                *operand = inst_ids.get(&id).map_or_else(lost, |&new| Value::Inst(new));
            }
        }
    }
    (body.blocks, body.insts) = (blocks, insts);
}
