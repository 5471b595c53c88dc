//! Shares the constants and addresses that selection left in registers.
//!
//! Each use starts with its own. The allocator cannot build one again when registers run short, so
//! one is kept only where that is cheap: between calls in a block and those that only it leads to, and
//! across a loop with no call.
//! A constant that takes longer to build than to spill and reload is built only once.

use crate::Fault;
use crate::analysis::Loops;
use crate::editor::Editor;
use crate::step_names::RuleId;
use cranelift_entity::SecondaryMap;
use lockstep_ir::Bits;
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::{Behaviour, Block, Inst, Opcode, OperandKind, Operands, Reg};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// How many values may be kept in registers across one loop.
const HOISTED: usize = 6;
/// How many a block hands on to one that only it leads to.
const INHERITED: usize = 3;
/// How many instructions apart two uses in a block may be and still share.
const REACH: usize = 100;
/// The room that the table of available values keeps when it is cleared.
const FEW_VALUES: usize = 14;

type Key = (Opcode, u32, Operands);

/// What `inst` computes, if it is a value that depends on no register and is worth keeping.
fn key(e: &Editor<'_>, inst: Inst) -> Option<Key> {
    let data = &e[inst];
    let Opcode::Target(instr) = data.opcode else { return None };
    let lone = matches!(instr.behaviour, Behaviour::Constant | Behaviour::Pure)
        && matches!(instr.defs, [OperandKind::Reg(_) | OperandKind::Float(_)]);
    let fixed = instr
        .operands
        .iter()
        .all(|kind| matches!(kind, OperandKind::Imm(..) | OperandKind::Symbol));
    let reg = (lone && fixed).then(|| data.defs[0])?;
    // The integer zero has a register of its own, and a phi or a call needs a move in any case.
    let wanted_elsewhere =
        e.uses(reg).iter().any(|site| !matches!(e[site.inst].opcode, Opcode::Target(_)));
    (!wanted_elsewhere && !integer(e, reg).is_some_and(Bits::is_zero))
        .then(|| (data.opcode, e.width(reg), data.operands.clone()))
}

fn integer<'e>(e: &'e Editor<'_>, reg: Reg) -> Option<&'e Bits> {
    e.constant(reg).filter(|_| !e.ty(reg).is_float())
}

pub(crate) fn share_constants(e: &mut Editor<'_>) -> Result<(), Fault> {
    let graph = e.dominators().clone();
    let (loops, mut bodies) = (Loops::new(&graph), SecondaryMap::<Block, Vec<Inst>>::new());
    share_dear(e, &graph, &loops);
    for &block in graph.order() {
        loops.header(block).into_iter().for_each(|header| bodies[header].extend(e.insts(block)));
    }
    for (header, body) in bodies.iter().filter(|(_, body)| !body.is_empty()) {
        graph.immediate_dominator(header).into_iter().for_each(|before| hoist(e, body, before));
    }
    let mut available = Available::default();
    let mut left = SecondaryMap::<Block, Vec<(Key, Inst)>>::new();
    for &block in graph.order() {
        let inherited = if let [only] = graph.predecessors(block) { &left[*only][..] } else { &[] };
        share_within(e, block, inherited, &mut available);
        let long = available.iter().filter(|it| is_long(e, it.1.0));
        let mut long = Vec::from_iter(long.map(|(key, &(inst, place))| (place, key, inst)));
        long.sort_by_key(|it| std::cmp::Reverse(it.0));
        left[block] = long.into_iter().take(INHERITED).map(|it| (it.1.clone(), it.2)).collect();
    }
    Ok(())
}

/// Whether it has three or more halfwords to be put in place, where an immediate holds one.
fn is_dear(bits: &Bits) -> bool {
    let differing = |fill: u64| {
        (0..bits.width() / 16).filter(|half| bits.extract(16 * half, 16).word(0) != fill).count()
    };
    bits.width() > 32 && differing(0).min(differing(0xffff)) >= 3
}

/// Whether it is likely to take more than one instruction.
fn is_long(e: &Editor<'_>, inst: Inst) -> bool {
    let fits = |bits: &Bits| bits.to_i64().is_some_and(|it| i16::try_from(it).is_ok());
    !integer(e, e[inst].defs[0]).is_some_and(fits)
}

/// Builds each dear constant at one place that is before all its uses, and in no loop.
fn share_dear(e: &mut Editor<'_>, graph: &Graph<Block>, loops: &Loops) {
    let mut copies = BTreeMap::<Bits, Vec<Inst>>::new();
    for inst in graph.order().iter().flat_map(|&block| e.insts(block)) {
        if let Some(bits) =
            e[inst].defs.first().and_then(|&reg| integer(e, reg)).filter(|bits| is_dear(bits))
        {
            copies.entry(bits.clone()).or_default().push(inst);
        }
    }
    for copies in copies.values() {
        let (first, mut home) = (copies[0], e.block_of(copies[0]));
        for &copy in copies {
            while let Some(above) = graph
                .immediate_dominator(home)
                .filter(|_| loops.depth(home) > 0 || !graph.dominates(home, e.block_of(copy)))
            {
                home = above;
            }
        }
        if let Some(kept) =
            if home == e.block_of(first) { Some(first) } else { move_to(e, first, home) }
        {
            copies[1..].iter().for_each(|&copy| _ = share(e, kept, copy));
        }
    }
}

/// Puts `inst` at the end of `block`, and gives what stands for it there.
fn move_to(e: &mut Editor<'_>, inst: Inst, block: Block) -> Option<Inst> {
    let mut moved = None;
    e.optional_step(RuleId::HOIST_CONSTANT, inst, |e| {
        e.move_before_terminator(block);
        let copy = *moved.insert(e.duplicate(e[inst].clone()));
        e.finish(inst, &[e[copy].defs[0]])
    });
    moved
}

/// `insts` are a loop's own, without those of the loops in it.
fn hoist(e: &mut Editor<'_>, insts: &[Inst], before: Block) {
    if insts.iter().any(|&inst| e[inst].opcode.is_call()) {
        return;
    }
    let mut hoisted = FxHashMap::<Key, Inst>::default();
    for &inst in insts {
        let Some(key) = key(e, inst) else { continue };
        if let Some(&earlier) = hoisted.get(&key) {
            share(e, earlier, inst);
        } else if hoisted.len() < HOISTED {
            hoisted.extend(move_to(e, inst, before).map(|moved| (key, moved)));
        }
    }
}

/// For each value, the instruction that has it and the place in the block of its latest use.
type Available = FxHashMap<Key, (Inst, usize)>;

fn share_within(
    e: &mut Editor<'_>,
    block: Block,
    inherited: &[(Key, Inst)],
    available: &mut Available,
) {
    // Clearing takes time in the size of the table, which must not stay large.
    let forget = |available: &mut Available| {
        available.clear();
        available.shrink_to(FEW_VALUES);
    };
    forget(available);
    available
        .extend((0..).zip(inherited).map(|(place, (key, inst))| (key.clone(), (*inst, place))));
    let mut next = e.first(block);
    for place in inherited.len().. {
        let Some(inst) = next else { break };
        next = e.next(inst);
        if e[inst].opcode.is_call() {
            forget(available);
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
