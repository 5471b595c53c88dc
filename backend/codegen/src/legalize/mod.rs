//! The legalizer: brings every instruction to a form that the target can select.
//!
//! Each step leaves valid MIR, glued together by *artifacts*: extensions, truncations and
//! bitcasts of scalars, and what puts words or lanes together or takes them apart. They have a worklist of their own,
//! which goes first. An artifact that cannot combine waits while another feeds it, and is otherwise
//! legalized like any instruction. What cannot be legalized yet is retried for as long as rounds
//! make progress.

mod artifacts;
mod float;
mod helpers;
mod lower;
mod memory;
mod narrow;
mod parts;
mod routine;
mod shift;
mod soft;
mod switch;
mod vector;
mod widen;

pub(crate) use helpers::{helper, helper_named};

use crate::editor::Editor;
use crate::legality::Action;
use crate::rules::{Native, Rewriter, Table};
use crate::worklist::{Worklist, definition_order};
use crate::{Fault, FaultKind};
use lockstep_ir::Shape;
use lockstep_ir::mir::{Inst, Opcode};
use lockstep_ir::vector::VectorOp;

pub(crate) const STEPS: &[&[Native]] = &[
    artifacts::STEPS,
    widen::STEPS,
    narrow::STEPS,
    shift::STEPS,
    memory::STEPS,
    lower::STEPS,
    routine::STEPS,
    switch::STEPS,
    float::STEPS,
    soft::STEPS,
    vector::masks::STEPS,
    vector::operations::STEPS,
    vector::lanes::STEPS,
    vector::memory::STEPS,
    vector::scalarize::STEPS,
];

#[inline]
pub(crate) fn is_artifact(e: &Editor<'_>, inst: Inst) -> bool {
    use Shape::{Bitcast, Extend, Merge, Truncate, Unmerge};
    match e[inst].opcode {
        Opcode::Op(op) => {
            matches!(op.shape(), Extend | Truncate | Merge | Unmerge | Bitcast)
                && !e.is_on_vectors(inst)
        }
        opcode => matches!(opcode, Opcode::Vector(VectorOp::Build | VectorOp::Split)),
    }
}

/// Whether an illegal instruction must stay as it is, mostly for its users to take apart as each needs.
fn waits(e: &Editor<'_>, inst: Inst, action: Action) -> bool {
    match e.is_on_vectors(inst) {
        true => vector::waits(e, inst),
        false => e[inst].opcode == Opcode::Constant && action != Action::Custom,
    }
}

/// What came of one visit to an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    Legal,
    Changed,
    /// An artifact that another feeds.
    Waiting,
    Stuck,
}

pub(crate) fn visit(e: &mut Rewriter<'_>, inst: Inst, may_wait: bool) -> Visit {
    let action = e.action(inst);
    if is_artifact(e, inst) {
        if if action == Action::Legal {
            e.rewrite(Table::Artifact, inst)
        } else {
            e.must_rewrite(Table::Artifact, inst)
        } {
            return Visit::Changed;
        }
        // A merge is only ever fed parts that are meant to stay.
        let fed = e[inst].operands.len() == 1 && is_artifact(e, e.def(e[inst].reg(0)));
        if may_wait && fed && action != Action::Legal && !e.is_on_vectors(inst) {
            return Visit::Waiting;
        }
    }
    let table = match action {
        Action::Legal => return Visit::Legal,
        _ if waits(e, inst, action) => return Visit::Stuck,
        Action::FewerElements => Table::FewerElements,
        Action::Bitcast => Table::Bitcast,
        Action::Soften => Table::Soften,
        Action::Widen => Table::Widen,
        Action::WidenBoolean => Table::WidenBoolean,
        Action::Narrow => Table::Narrow,
        Action::Lower => Table::Lower,
        Action::Routine => Table::Routine,
        Action::Custom => Table::Custom,
    };
    if e.must_rewrite(table, inst) { Visit::Changed } else { Visit::Stuck }
}

pub(crate) fn run(e: &mut Rewriter<'_>) -> Result<(), Fault> {
    let all = definition_order(e);
    settle(e, all)
}

/// Legalizes `pending`, and all that comes of it.
pub(crate) fn settle(e: &mut Rewriter<'_>, mut pending: Vec<Inst>) -> Result<(), Fault> {
    let (mut artifacts, mut insts) = (Worklist::new(e), Worklist::new(e));
    let mut may_wait = true;
    while !pending.is_empty() {
        for inst in pending.drain(..).rev() {
            if is_artifact(e, inst) { &mut artifacts } else { &mut insts }.push(inst);
        }
        let mut progress = false;
        while let Some(inst) = artifacts.pop().or_else(|| insts.pop()) {
            e.forget_reads();
            if !e.erase_if_dead(inst) {
                match visit(e, inst, may_wait) {
                    Visit::Legal => {}
                    Visit::Changed => (progress, may_wait) = (true, true),
                    Visit::Waiting | Visit::Stuck => pending.push(inst),
                }
            }
            e.check_budget()?;
            for &inst in e.events.changed.iter().chain(e.events.created.iter().rev()) {
                if is_artifact(e, inst) { &mut artifacts } else { &mut insts }.push(inst);
            }
            e.events.clear();
        }
        // A user that was legal may be so no longer, now that it is the only one.
        let waiting = pending.iter().filter(|&&it| !e.is_retired(it) && is_artifact(e, it));
        let users = Vec::from_iter(waiting.flat_map(|&it| e.uses(e[it].defs[0])).map(|it| it.inst));
        pending.extend(users.into_iter().filter(|&it| e[it].opcode == Opcode::Store));
        pending.retain(|&inst| !e.is_retired(inst) && e.action(inst) != Action::Legal);
        e.count("retries", pending.len());
        if !progress && !std::mem::take(&mut may_wait) && !pending.is_empty() {
            return Err(stuck(e, &pending));
        }
    }
    Ok(())
}

/// Constants and artifacts are only left because of what uses them, so that is what gets shown.
fn stuck(e: &Editor<'_>, pending: &[Inst]) -> Fault {
    let cause =
        pending.iter().find(|&&inst| !is_artifact(e, inst) && e[inst].opcode != Opcode::Constant);
    let shown = e.display(&e[*cause.unwrap_or(&pending[pending.len() - 1])]);
    Fault::new(FaultKind::Crash, e.pass(), format!("cannot legalize `{shown}`"))
}
