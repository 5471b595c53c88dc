//! The only way that a pass changes a function.
//!
//! Changes happen inside [`Editor::step`]. When a step ends, the editor erases what it left unused,
//! shows it to the observer, restores canonical form, and notes what the worklist must hear of.

mod budget;
mod build;
mod cursor;
mod flow;
mod known;
mod legal;
mod look;
mod outline;

use crate::analysis::transfer::Known;
use crate::convention::Convention;
use crate::legality::Legality;
use crate::requests::Requests;
use crate::step_names::{RuleId, StepNames};
use crate::{Fact, Fault, Observer, Options, Rewrite, Step};
use budget::Budget;
pub(crate) use build::{Build, Regs, symbol_operand};
use cranelift_entity::EntityRef;
pub(crate) use cursor::Cursor;
use lockstep_ir::Bits;
use lockstep_ir::mir::{Function, Inst, InstData, Operand, Position, Reg, Stage};
use outline::Outline;
use std::ops::Deref;

/// What is the same for every function of one compilation.
#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub options: &'a Options,
    /// Whether constants are kept on the right.
    pub canonicalizes: bool,
    pub legality: &'a Legality,
    pub convention: &'static Convention,
    pub steps: &'a dyn StepNames,
    /// By [`RuleId`]; empty if nothing is.
    pub disabled: &'a [bool],
}

impl Settings<'_> {
    #[inline]
    pub fn is_enabled(&self, rule: RuleId) -> bool {
        self.disabled.get(rule.0) != Some(&true)
    }
}

pub(crate) struct Editor<'a> {
    function: &'a mut Function,
    pub settings: Settings<'a>,
    pub requests: Requests,
    observer: &'a mut dyn Observer,
    /// Whether the observer is shown the next step. It is asked again after each.
    observed: bool,
    pass: &'static str,
    budget: Budget,
    last_rule: RuleId,
    /// How many more optional steps the user allows.
    optional_steps: u64,
    /// Where the next instruction is built.
    pub position: Position,
    /// The last phi of some block, when that was last looked for.
    last_phi: Option<Inst>,
    outline: Outline,
    /// How many times the function may have changed, apart from what was built and discarded.
    changes: usize,
    change: Change,
    /// What was looked at since the last [`Editor::forget_reads`].
    read: Vec<Inst>,
    facts: Vec<Fact>,
    /// The answers of known bits since the function last changed, which rules ask for in turn.
    known: Vec<(Reg, Known<Bits>)>,
    pub events: Events,
}

/// The step under way.
#[derive(Default)]
struct Change {
    first_new_inst: usize,
    created: Vec<Inst>,
    erased: Vec<Inst>,
    rewrites: Vec<Rewrite>,
    /// Registers that lost a use, and had one left at most.
    released: Vec<Reg>,
    erases_terminator: bool,
}

/// What finished steps did, for a worklist to take. Some of the instructions may be erased by now.
#[derive(Default)]
pub(crate) struct Events {
    pub created: Vec<Inst>,
    /// An operand names another register.
    pub changed: Vec<Inst>,
    /// Registers that are down to one use, or to none while their instruction stays.
    pub rarely_used: Vec<Reg>,
}

impl Events {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.created.is_empty() && self.changed.is_empty() && self.rarely_used.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.created.clear();
        self.changed.clear();
        self.rarely_used.clear();
    }
}

impl Deref for Editor<'_> {
    type Target = Function;
    #[inline]
    fn deref(&self) -> &Function {
        self.function
    }
}

impl<'a> Editor<'a> {
    pub fn new(
        settings: Settings<'a>,
        function: &'a mut Function,
        requests: Requests,
        observer: &'a mut dyn Observer,
    ) -> Editor<'a> {
        Editor {
            position: Position::End(function.entry()),
            function,
            settings,
            requests,
            observed: observer.wants_steps(),
            observer,
            pass: "",
            budget: Budget::default(),
            last_rule: RuleId::DEAD_CODE,
            optional_steps: settings.options.step_limit.unwrap_or(u64::MAX),
            last_phi: None,
            outline: Outline::default(),
            changes: 0,
            change: Change::default(),
            read: Vec::new(),
            facts: Vec::new(),
            known: Vec::new(),
            events: Events::default(),
        }
    }

    pub fn pass(&self) -> &'static str {
        self.pass
    }

    pub fn begin_pass(&mut self, pass: &'static str) {
        self.pass = pass;
        self.budget = Budget::for_function(self.function);
        self.observed = self.observer.wants_steps();
        self.events.clear();
        self.forget_reads();
    }

    pub fn end_pass(&mut self) {
        self.observer.pass_finished(self.pass, self.function);
    }

    /// Tells the observer of work that changed nothing, for its statistics.
    #[inline]
    pub fn count(&mut self, counter: &'static str, amount: usize) {
        if amount > 0 {
            self.observer.counted(counter, amount);
        }
    }

    /// The name of the latest step.
    pub fn last_rule(&self) -> &str {
        self.settings.steps.name(self.last_rule)
    }

    /// While this stays the same, so does the function.
    pub fn revision(&self) -> (usize, usize, Stage) {
        (self.changes, self.inst_capacity(), self.stage)
    }

    /// How many times the function may have changed.
    pub fn changes(&self) -> usize {
        self.changes
    }

    pub fn set_stage(&mut self, stage: Stage) {
        self.function.stage = stage;
    }

    pub fn make_plain(&mut self) {
        let before = self.observer.wants_links().then(|| self.function.clone());
        self.unobserved().make_plain();
        before.into_iter().for_each(|before| self.observer.forgot_poison(&before, self.function));
    }

    /// For the changes that are not steps: lowering calls, and forgetting poison.
    pub fn unobserved(&mut self) -> &mut Function {
        (self.outline, self.changes) = (Outline::default(), self.changes + 1);
        self.function
    }

    /// Fails, with the names in the cycle, once the pass has made too many steps.
    #[inline(always)]
    pub fn check_budget(&self) -> Result<(), Fault> {
        self.budget.check(self.pass, self.settings.steps)
    }

    /// As [`Editor::step`], unless the user left the rule out or limited the number of steps.
    #[inline]
    pub fn optional_step(
        &mut self,
        rule: RuleId,
        root: Inst,
        edit: impl FnOnce(&mut Self) -> Option<()>,
    ) -> bool {
        self.settings.is_enabled(rule) && self.counted_step(rule, root, true, edit)
    }

    /// As [`Editor::step`], but if it `is_optional` it counts towards the user's limit.
    #[inline]
    pub fn counted_step(
        &mut self,
        rule: RuleId,
        root: Inst,
        is_optional: bool,
        edit: impl FnOnce(&mut Self) -> Option<()>,
    ) -> bool {
        let cost = u64::from(is_optional);
        if self.optional_steps < cost || !self.step(rule, root, edit) {
            return false;
        }
        self.optional_steps -= cost;
        true
    }

    /// Runs `edit`, building before `root`. It may decline with `None` until it has replaced or
    /// erased something; what it built is then discarded.
    #[inline]
    pub fn step(
        &mut self,
        rule: RuleId,
        root: Inst,
        edit: impl FnOnce(&mut Self) -> Option<()>,
    ) -> bool {
        let (first_read, first_new_block) = (self.read.len(), self.block_capacity());
        self.position = Position::Before(root);
        self.change.first_new_inst = self.inst_capacity();
        if self.observed {
            self.facts.clear();
        }
        let fired = edit(self).is_some();
        if fired {
            self.commit(rule, first_read, first_new_block);
        } else {
            self.discard();
        }
        fired
    }

    /// Takes back what the step under way has built.
    #[inline]
    pub fn discard(&mut self) {
        debug_assert!(
            self.change.erased.is_empty() && self.change.rewrites.is_empty(),
            "a step declined too late"
        );
        while let Some(inst) = self.change.created.pop() {
            self.function.retire(inst);
            self.function.unlink(inst);
        }
    }

    fn commit(&mut self, rule: RuleId, first_read: usize, first_new_block: usize) {
        self.erase_unused();
        if std::mem::take(&mut self.change.erases_terminator) && !self.keeps_edges() {
            self.outline = Outline::default();
        }
        self.changes += 1;
        self.observer.fired(rule.0);
        if self.observed {
            self.show(rule, first_read, first_new_block);
        }
        self.observed = self.observer.wants_steps();
        self.last_rule = rule;
        self.read.truncate(first_read);
        self.forget_known();
        let Change { created, erased, rewrites, .. } = &mut self.change;
        erased.iter().rev().for_each(|&inst| self.function.unlink(inst));
        erased.clear();
        self.budget.spend(rule, self.function);
        for &inst in created.iter().filter(|&&inst| !self.function.is_retired(inst)) {
            self.events.created.push(inst);
        }
        created.clear();
        let first_changed = self.events.changed.len();
        rewrites.iter().for_each(|rewrite| self.events.changed.push(rewrite.site.inst));
        rewrites.clear();
        if self.is_canonical() {
            for index in first_changed..self.events.changed.len() {
                self.canonicalize(self.events.changed[index]);
            }
        }
    }

    /// Shows the step to the observer, without what it both created and erased.
    fn show(&mut self, rule: RuleId, first_read: usize, first_new_block: usize) {
        let Change { created, erased, rewrites, first_new_inst, .. } = &mut self.change;
        created.retain(|&inst| !self.function.is_retired(inst));
        erased
            .extract_if(.., |inst| inst.index() >= *first_new_inst)
            .for_each(|inst| self.function.unlink(inst));
        self.observer.step(&Step {
            pass: self.pass,
            rule: self.settings.steps.name(rule),
            function: self.function,
            created,
            erased,
            rewrites,
            read: &self.read[first_read..],
            facts: &self.facts,
            first_new_block,
        });
    }

    fn erase_unused(&mut self) {
        for &inst in &self.change.created {
            // One that has a use now is released if it loses that.
            if let Some(&reg) = self.function[inst].defs.first()
                && self.function.uses(reg).is_empty()
            {
                self.change.released.push(reg);
            }
        }
        while let Some(reg) = self.change.released.pop() {
            let (def, uses) = (self.def(reg), self.uses(reg).len());
            if uses > 1 || self.is_retired(def) {
                continue;
            }
            if uses == 0 && self.is_dead(def) {
                self.erase(def);
            } else if def.index() < self.change.first_new_inst {
                self.events.rarely_used.push(reg);
            }
        }
    }

    /// Whether the editor keeps constants on the right.
    #[inline]
    pub fn is_canonical(&self) -> bool {
        self.settings.canonicalizes && self.stage < Stage::Plain
    }

    /// Moves a constant on the left of `inst` to the right, as a step of its own.
    pub fn canonicalize(&mut self, inst: Inst) {
        if self.is_canonical() && !self.is_retired(inst) && has_constant_on_left(self, &self[inst])
        {
            self.step(RuleId::CANONICALIZE, inst, |e| e.rebuild(inst, e[inst].clone()));
        }
    }

    /// Erases `inst`, as a step of its own, if nothing needs it. Says whether it is gone.
    #[inline(always)]
    pub fn erase_if_dead(&mut self, inst: Inst) -> bool {
        self.is_retired(inst) || self.is_dead(inst) && self.erase_dead(inst)
    }

    #[cold]
    fn erase_dead(&mut self, inst: Inst) -> bool {
        self.step(RuleId::DEAD_CODE, inst, |e| e.finish(inst, &[]))
    }

    /// Builds an instruction whose results are fresh registers.
    #[inline]
    pub fn insert(&mut self, mut data: InstData) -> Inst {
        if self.is_canonical() && has_constant_on_left(self, &data) {
            data.opcode =
                data.op().and_then(lockstep_ir::Op::commuted).map_or(data.opcode, Into::into);
            data.operands.swap(0, 1);
        }
        let inst = self.function.insert(self.position, data);
        self.change.created.push(inst);
        inst
    }

    /// What the step under way has built.
    pub fn created(&self) -> &[Inst] {
        &self.change.created
    }

    /// By the end of the step, nothing may use its results.
    pub fn erase(&mut self, inst: Inst) {
        self.function.retire_with(inst, |reg, uses| {
            if uses <= 1 {
                self.change.released.push(reg);
            }
        });
        self.change.erases_terminator |= self.function[inst].opcode.is_terminator();
        self.change.erased.push(inst);
    }

    /// Makes every use of `old` a use of `new`.
    pub fn replace(&mut self, old: Reg, new: Reg) {
        if old == new || self.uses(old).is_empty() {
            return;
        }
        self.change.released.push(old);
        for &site in self.function.replace_uses(old, new) {
            if site.inst.index() < self.change.first_new_inst {
                self.change.rewrites.push(Rewrite { site, old });
            }
        }
    }

    /// Erases `inst`, with `results` in place of its own. It gives `Some`, so that it can end a step.
    pub fn finish(&mut self, inst: Inst, results: &[Reg]) -> Option<()> {
        self.erase(inst);
        for (index, &new) in results.iter().enumerate() {
            self.replace(self[inst].defs[index], new);
        }
        Some(())
    }

    /// Puts `data` in place of `inst`, with fresh results of the same types.
    pub fn rebuild(&mut self, inst: Inst, mut data: InstData) -> Option<()> {
        data.defs = self[inst].defs.clone();
        let copy = self.duplicate(data);
        self.erase(inst);
        for index in 0..self[inst].defs.len() {
            self.replace(self[inst].defs[index], self[copy].defs[index]);
        }
        Some(())
    }

    /// Builds `data` with fresh results of the same types.
    pub fn duplicate(&mut self, mut data: InstData) -> Inst {
        data.defs.iter_mut().for_each(|reg| *reg = self.function.new_reg(self.function.ty(*reg)));
        self.insert(data)
    }
}

/// Whether canonical form wants the first two operands of `data` exchanged.
#[inline]
pub(crate) fn has_constant_on_left(function: &Function, data: &InstData) -> bool {
    let (Some(op), [Operand::Reg(left), Operand::Reg(right), ..]) = (data.op(), &data.operands[..])
    else {
        return false;
    };
    function.constant(*left).is_some()
        && function.constant(*right).is_none()
        && op.commuted().is_some()
}
