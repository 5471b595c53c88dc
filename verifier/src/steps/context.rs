//! Which surviving instructions a region includes. The results of the others are free inputs, so
//! any choice is sound: less context makes smaller formulas that recur, and more makes more of
//! them true.

use super::Goal;
use super::change::{Change, Side};
use lockstep_ir::mir::{Behaviour, Inst, InstData, Opcode};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

/// How many instructions the widest context has beyond those that the step looked at.
const MAX_WIDENING: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Only constants and addresses.
    Bare,
    /// Also what the step looked at.
    Hinted,
    /// Also the definitions that all of it rests on, nearest first, up to phis and calls.
    Wide,
}

impl Reach {
    /// What to try before [`Reach::Wide`], likeliest first.
    pub fn narrow(change: &Change<'_>, goal: Goal<'_>) -> &'static [Reach] {
        let is_hint =
            |&inst: &Inst| change.side(inst) == Side::Both && !is_constant(&change.function[inst]);
        match goal {
            Goal::Fact(_) => &[Reach::Bare],
            _ if !change.step.read.iter().any(is_hint) => &[Reach::Bare],
            _ if change.known.is_empty() => &[Reach::Hinted, Reach::Bare],
            // The analysis looked at much that its facts already sum up.
            _ => &[Reach::Bare, Reach::Hinted],
        }
    }
}

pub(super) struct Context {
    pub reach: Reach,
    pub included: FxHashSet<Inst>,
}

impl Context {
    pub fn new(change: &Change<'_>, goal: Goal<'_>, reach: Reach) -> Context {
        let (function, step) = (change.function, change.step);
        let mut included = FxHashSet::default();
        if reach != Reach::Bare && matches!(goal, Goal::Refinement) {
            included.extend(step.read);
        }
        if reach == Reach::Wide {
            let mut queue: VecDeque<Inst> = match goal {
                Goal::Fact(fact) => [function.def(fact.reg)].into(),
                Goal::Refinement => {
                    let replaced = change.replacements.iter().flat_map(|pair| [pair.old, pair.new]);
                    let replaced = replaced.map(|reg| function.def(reg));
                    change.changed().chain(replaced).chain(step.read.iter().copied()).collect()
                }
            };
            included.extend(&queue);
            let limit = included.len() + MAX_WIDENING;
            while let Some(inst) = queue.pop_front().filter(|_| included.len() < limit) {
                let defs = change.uses(inst).map(|reg| function.def(reg));
                queue.extend(
                    defs.filter(|&def| is_computable(&function[def]) && included.insert(def)),
                );
            }
        }
        Context { reach, included }
    }
}

/// Whether its results follow from its operands, its choices and memory.
pub(super) fn is_computable(data: &InstData) -> bool {
    match data.opcode {
        Opcode::Op(_) | Opcode::Vector(_) | Opcode::Routine(_) | Opcode::Load(_) => true,
        Opcode::Constant | Opcode::PoolLoad | Opcode::FrameIndex | Opcode::GlobalValue => true,
        Opcode::Packed(_) => true,
        Opcode::Target(instr) => !matches!(instr.behaviour, Behaviour::Store | Behaviour::Branch),
        _ => false,
    }
}

/// Whether it is a constant or an address, and so the same wherever it stands.
pub(super) fn is_constant(data: &InstData) -> bool {
    is_computable(data) && data.access.is_none() && data.uses().next().is_none()
}

/// Whether it can be executed at will, with no effect and no undefined behaviour.
pub(super) fn is_harmless(data: &InstData) -> bool {
    match data.opcode.unpacked().0 {
        Opcode::Op(op) => !op.is_division(),
        Opcode::Vector(_) => true,
        _ => is_constant(data),
    }
}

/// Whether it may do anything to memory, and may not return.
pub(super) fn is_opaque(data: &InstData) -> bool {
    matches!(data.opcode, Opcode::Call | Opcode::Effect(_) | Opcode::Trap)
}
