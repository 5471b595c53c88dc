//! Instruction selection.
//!
//! Selection goes from the last instruction to the first, so that a rule sees its operands while
//! they are generic. An operand that every user has folded in is erased before its turn comes.

mod constants;

pub(crate) use constants::share_constants;

use crate::editor::Editor;
use crate::rules::{Rewriter, Table};
use crate::step_names::RuleId;
use crate::worklist::definition_order;
use crate::{Fault, FaultKind};
use lockstep_ir::Op;
use lockstep_ir::mir::{Inst, Opcode};

/// Enters the plain stage, and removes the copies that freezes and casts become.
pub(crate) fn forget_poison(e: &mut Editor<'_>) -> Result<(), Fault> {
    e.make_plain();
    let copies: Vec<Inst> = e.all_insts().filter(|&inst| e[inst].op() == Some(Op::Copy)).collect();
    for copy in copies {
        if !e.is_retired(copy) {
            e.step(RuleId::FORWARD_COPY, copy, |e| e.finish(copy, &[e[copy].reg(0)]));
        }
    }
    Ok(())
}

pub(crate) fn run(e: &mut Rewriter<'_>) -> Result<(), Fault> {
    // Constants go last whatever the order, so that every user can take one as an immediate.
    let mut others = definition_order(e);
    let is_constant =
        |inst: &mut Inst| matches!(e[*inst].opcode, Opcode::Constant | Opcode::PoolLoad);
    let mut stack = Vec::with_capacity(others.len());
    stack.extend(others.extract_if(.., is_constant));
    stack.append(&mut others);
    while let Some(inst) = stack.pop() {
        e.forget_reads();
        e.events.clear();
        if !e.erase_if_dead(inst) && visit(e, inst)? {
            e.check_budget()?;
            e.events.created.iter().for_each(|&inst| stack.push(inst));
        }
    }
    Ok(())
}

/// Selects `inst` if it is generic, or else gives it an immediate if it can take one. Says whether
/// it changed.
pub(crate) fn visit(e: &mut Rewriter<'_>, inst: Inst) -> Result<bool, Fault> {
    use Opcode::*;
    match e[inst].opcode {
        Op(_) | Vector(_) | Packed(_) | Constant | PoolLoad | FrameIndex | GlobalValue
        | Load(_) | Store | Branch | Switch | ImplicitDef => {
            let failure = |e: &Editor<'_>| {
                Fault::new(
                    FaultKind::Crash,
                    e.pass(),
                    format!("cannot select `{}`", e.display(&e[inst])),
                )
            };
            if e.must_rewrite(Table::Select, inst) { Ok(true) } else { Err(failure(e)) }
        }
        _ => Ok(e.rewrite(Table::Select, inst)),
    }
}
