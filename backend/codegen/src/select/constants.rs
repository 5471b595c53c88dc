//! Shares the constants and addresses that selection left in registers.
//!
//! Each use starts with its own. The allocator cannot build one again when registers run short, so
//! one is kept only where that is cheap: in a block between calls, and across a loop with no call.

use crate::Fault;
use crate::editor::Editor;
use crate::rules::RuleId;
use cranelift_entity::SecondaryMap;
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::{Behaviour, Block, Inst, Opcode, OperandKind, Operands};
use rustc_hash::FxHashMap;

/// How many values may be kept in registers across one loop.
const HOISTED: usize = 6;
/// How many instructions apart two uses in a block may be and still share.
const REACH: usize = 100;

type Key = (Opcode, u32, Operands);

/// What `inst` computes, if it is a value that depends on no register and is worth keeping.
fn key(e: &Editor<'_>, inst: Inst) -> Option<Key> {
    let data = &e[inst];
    let Opcode::Target(instr) = data.opcode else { return None };
    let lone = matches!(instr.behaviour, Behaviour::Constant | Behaviour::Pure)
        && matches!(instr.defs, [OperandKind::Reg(_)]);
    let fixed = instr
        .operands
        .iter()
        .all(|kind| matches!(kind, OperandKind::Imm(..) | OperandKind::Symbol));
    let reg = (lone && fixed).then(|| data.defs[0])?;
    // Zero has a register of its own, and a phi or a call needs a move in any case.
    let wanted_elsewhere =
        e.uses(reg).iter().any(|site| !matches!(e[site.inst].opcode, Opcode::Target(_)));
    (!wanted_elsewhere && !e.constant(reg).is_some_and(|bits| bits.is_zero()))
        .then(|| (data.opcode, e.width(reg), data.operands.clone()))
}

fn is_call(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Call | Opcode::Routine(_) | Opcode::Memory(_))
}

pub(crate) fn share_constants(e: &mut Editor<'_>) -> Result<(), Fault> {
    let graph = e.graph();
    for body in innermost_loops(&graph) {
        if let Some(before) = graph.immediate_dominator(body[0]) {
            hoist(e, &body, before);
        }
    }
    graph.order().iter().for_each(|&block| share_within(e, block));
    Ok(())
}

/// The blocks of each loop that holds no other, its header first.
fn innermost_loops(graph: &Graph<Block>) -> Vec<Vec<Block>> {
    let mut owner = SecondaryMap::<Block, Option<Block>>::new();
    let mut loops = Vec::new();
    'headers: for &header in graph.order().iter().rev() {
        let mut stack: Vec<Block> = graph
            .predecessors(header)
            .iter()
            .copied()
            .filter(|&latch| graph.dominates(header, latch))
            .collect();
        if stack.is_empty() || owner[header].replace(header).is_some() {
            continue;
        }
        let mut body = vec![header];
        while let Some(block) = stack.pop() {
            match owner[block].replace(header) {
                Some(other) if other == header => continue,
                Some(_) => continue 'headers,
                None => body.push(block),
            }
            stack.extend(graph.predecessors(block));
        }
        loops.push(body);
    }
    loops
}

fn hoist(e: &mut Editor<'_>, body: &[Block], before: Block) {
    let insts: Vec<Inst> = body.iter().flat_map(|&block| e.insts(block)).collect();
    if insts.iter().any(|&inst| is_call(e[inst].opcode)) {
        return;
    }
    let mut hoisted = FxHashMap::<Key, Inst>::default();
    for inst in insts {
        let Some(key) = key(e, inst) else { continue };
        if let Some(&earlier) = hoisted.get(&key) {
            share(e, earlier, inst);
        } else if hoisted.len() < HOISTED {
            e.optional_step(RuleId::HOIST_CONSTANT, inst, |e| {
                e.move_before_terminator(before);
                let moved = e.duplicate(e[inst].clone());
                hoisted.insert(key, moved);
                e.finish(inst, &[e[moved].defs[0]])
            });
        }
    }
}

fn share_within(e: &mut Editor<'_>, block: Block) {
    let mut available = FxHashMap::<Key, (Inst, usize)>::default();
    for (place, inst) in e.insts(block).collect::<Vec<_>>().into_iter().enumerate() {
        if is_call(e[inst].opcode) {
            available = FxHashMap::default();
        } else if let Some(key) = key(e, inst) {
            let (earlier, last_used) = available.entry(key).or_insert((inst, place));
            if *earlier == inst
                || place - std::mem::replace(last_used, place) > REACH
                || !share(e, *earlier, inst)
            {
                *earlier = inst;
            }
        }
    }
}

fn share(e: &mut Editor<'_>, earlier: Inst, inst: Inst) -> bool {
    !e.is_retired(earlier)
        && e.optional_step(RuleId::SHARE_CONSTANT, inst, |e| {
            let kept = e.look(e[earlier].defs[0]).defs[0];
            e.finish(inst, &[kept])
        })
}
