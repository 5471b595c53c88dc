//! The combiner: one pass that reaches a fixed point.
//!
//! It visits definitions before uses, and what a step creates, in order of creation, before it goes
//! on. A visit that changes nothing leaves a watch on every instruction that it looked at, and is
//! repeated when one of those gets another operand or loses its other uses. After legalization,
//! whatever is not legal is legalized on the same worklist.

mod accesses;
mod chains;
mod cse;
mod demanded;
mod fold;
mod shuffles;
mod watches;

use crate::editor::Editor;
use crate::legalize::{self, Visit};
use crate::rules::{Native, Rewriter, Table};
use crate::worklist::{Worklist, definition_order};
use crate::{Fault, FaultKind, flow, intrinsics, select};
use cranelift_entity::SecondaryMap;
use cse::Twins;
use lockstep_ir::mir::Inst;
use watches::Watches;

pub(crate) const STEPS: &[&[Native]] =
    &[fold::STEPS, demanded::STEPS, intrinsics::STEPS, accesses::STEPS, shuffles::STEPS];

/// The tables of a step that runs both before and after legalization.
const BOTH: &[Table] = &[Table::Early, Table::Late];

pub(crate) fn early(e: &mut Rewriter<'_>) -> Result<(), Fault> {
    run(e, Table::Early)
}

pub(crate) fn late(e: &mut Rewriter<'_>) -> Result<(), Fault> {
    flow::erase_dead_cycles(e);
    run(e, Table::Late)
}

pub(crate) fn plain(e: &mut Rewriter<'_>) -> Result<(), Fault> {
    run(e, Table::Plain)
}

/// The same matcher, on the results of selection.
pub(crate) fn peephole(e: &mut Rewriter<'_>) -> Result<(), Fault> {
    run(e, Table::Peephole)
}

/// One sweep of the targets' steps that join neighbours in a block.
pub(crate) fn fuse(e: &mut Rewriter<'_>) -> Result<(), Fault> {
    sweep(e, definition_order(e))
}

/// One sweep of the steps that look along a block, whose reach is not a matter of operands. It goes
/// backwards, so that it meets the largest group first.
pub(crate) fn memory(e: &mut Rewriter<'_>) -> Result<(), Fault> {
    sweep(e, definition_order(e).into_iter().rev())
}

fn sweep(e: &mut Rewriter<'_>, order: impl IntoIterator<Item = Inst>) -> Result<(), Fault> {
    for inst in order {
        e.forget_reads();
        if !e.is_retired(inst) {
            e.rewrite(Table::Sweep, inst);
        }
    }
    e.check_budget()
}

fn run(e: &mut Rewriter<'_>, table: Table) -> Result<(), Fault> {
    let mut combiner = Combiner {
        table,
        list: Worklist::new(e),
        watches: Watches::new(e),
        twins: Twins::new(e),
        illegal: Vec::new(),
        is_touched: SecondaryMap::with_default(true),
    };
    e.events.clear();
    if table == Table::Late {
        combiner.is_touched.resize(e.inst_capacity());
        combiner.is_touched.values_mut().for_each(|it| *it = false);
    }
    combiner.list.push_all(definition_order(e));
    loop {
        while let Some(inst) = combiner.list.pop() {
            combiner.visit(e, inst)?;
            e.check_budget()?;
            if !e.events.is_empty() {
                combiner.follow_events(e);
            }
        }
        combiner.illegal.retain(|&inst| !e.is_retired(inst));
        if combiner.illegal.is_empty() {
            break;
        }
        // What the legalizer's own rounds change is out of sight of the watches.
        legalize::settle(e, std::mem::take(&mut combiner.illegal))?;
        combiner.is_touched.clear();
        combiner.list.push_all(definition_order(e));
    }
    let options = e.settings.options;
    if options.check && options.check_fixed_point && table != Table::Peephole {
        check_fixed_point(e, table)
    } else {
        Ok(())
    }
}

struct Combiner {
    table: Table,
    list: Worklist,
    watches: Watches,
    twins: Twins,
    /// What could not be legalized when it was visited.
    illegal: Vec<Inst>,
    is_touched: SecondaryMap<Inst, bool>,
}

impl Combiner {
    fn visit(&mut self, e: &mut Rewriter<'_>, inst: Inst) -> Result<(), Fault> {
        e.forget_reads();
        if e.erase_if_dead(inst) {
            return Ok(());
        }
        // What is as the legalizer left it is legal still.
        if self.table == Table::Late && (self.is_touched[inst] || legalize::is_artifact(e, inst)) {
            match legalize::visit(e, inst, true) {
                Visit::Legal => {}
                Visit::Changed => return Ok(()),
                Visit::Waiting | Visit::Stuck => {
                    self.illegal.push(inst);
                    return Ok(());
                }
            }
        }
        if self.table == Table::Peephole && select::visit(e, inst)? {
            return Ok(());
        }
        let artifact =
            |e: &mut Rewriter<'_>| self.table == Table::Early && e.rewrite(Table::Artifact, inst);
        if !(self.twins.merge(e, inst) || artifact(e) || e.rewrite(self.table, inst)) {
            e.reads().iter().for_each(|&read| self.watches.add(read, inst));
        }
        Ok(())
    }

    fn follow_events(&mut self, e: &mut Editor<'_>) {
        let mut revisits = 0;
        let rarely_used = e.events.rarely_used.iter().map(|&reg| e.def(reg));
        for inst in
            e.events.changed.iter().copied().chain(rarely_used).filter(|&inst| !e.is_retired(inst))
        {
            for watcher in self.watches.take(inst).chain([inst]) {
                if self.table == Table::Late {
                    self.is_touched[watcher] = true;
                }
                revisits += usize::from(!e.is_retired(watcher) && self.list.push(watcher));
            }
        }
        e.events.created.iter().rev().for_each(|&inst| _ = self.list.push(inst));
        e.events.clear();
        e.count("revisits", revisits);
    }
}

fn check_fixed_point(e: &mut Rewriter<'_>, table: Table) -> Result<(), Fault> {
    for inst in definition_order(e) {
        if e.rewrite(table, inst) {
            let rule = e.last_rule().to_owned();
            let message = format!("`{rule}` still applies to `{}`", e.display(&e[inst]));
            return Err(Fault {
                rules: vec![rule],
                ..Fault::new(FaultKind::InvalidMir, e.pass(), message)
            });
        }
    }
    Ok(())
}
