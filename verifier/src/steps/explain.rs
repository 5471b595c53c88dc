//! Turns a replay that failed into a refutation.

use super::Goal;
use super::change::Side;
use super::context::is_constant;
use super::excuses::Excuses;
use super::region::Region;
use super::unknowns::{Origin, Source};
use crate::symbolic::show;
use crate::term::{Model, Term};
use crate::{Counterexample, Named, Refutation};
use lockstep_ir::mir::{Inst, Opcode, Operand, Reg};
use std::collections::{BTreeMap, BTreeSet};

impl Region<'_> {
    /// An instruction as MIR text, with the operands that it had before the step.
    pub fn text(&self, inst: Inst) -> String {
        let mut data = self.function[inst].clone();
        for (index, operand) in data.operands.iter_mut().enumerate() {
            if let Some(reg) = self.change.operand(inst, index) {
                *operand = Operand::Reg(reg);
            }
        }
        self.function.display(&data).to_string()
    }

    /// `None` if every check is met.
    pub fn explain(&self, goal: Goal<'_>) -> Option<Refutation> {
        let mut excuses = Excuses::new(self);
        let failed = self.checks.iter().find(|check| excuses.meet(check) == Term::FALSE)?;
        let failure = failed.failure.as_ref()?;
        let [subject, expected, actual] = failure.words.clone();
        let (change, step) = (self.change, self.change.step);
        let shown = self.shown(goal);
        let on = |side| shown.iter().copied().filter(move |&inst| change.is_on(inst, side));
        let results =
            |side| self.named(on(side).flat_map(|inst| self.function[inst].defs.iter().copied()));
        let mut after: Vec<_> = on(Side::New).map(|inst| self.text(inst)).collect();
        let replacements = change.replacements.iter();
        after.extend(replacements.map(|pair| format!("; {} replaces {}", pair.new, pair.old)));
        Some(Refutation {
            function: self.function.name.to_string(),
            pass: step.pass,
            rule: step.rule.into(),
            before: on(Side::Old).map(|inst| self.text(inst)).collect(),
            after,
            counterexample: Counterexample {
                difference: failure.difference,
                subject,
                inputs: self.inputs(&shown),
                expected,
                actual,
                old_values: results(Side::Old),
                new_values: results(Side::New),
            },
        })
    }

    /// What changed, with the context that the step looked at. Wider context only chose the inputs.
    fn shown(&self, goal: Goal<'_>) -> Vec<Inst> {
        let (change, function) = (self.change, self.function);
        let mut shown: Vec<Inst> = change.changed().collect();
        if let Goal::Fact(fact) = goal {
            shown.push(function.def(fact.reg));
        }
        let was_executed = |&inst: &Inst| {
            let data = &function[inst];
            !matches!(data.opcode, Opcode::Entry | Opcode::Phi)
                && data.defs.iter().all(|reg| self.values.contains_key(reg))
        };
        shown.extend(change.step.read.iter().copied().filter(was_executed));
        let defs = self.used_by(&shown).into_iter().map(|reg| function.def(reg));
        shown.extend(defs.filter(|&def| is_constant(&function[def])).collect::<Vec<_>>());
        shown.sort_by_key(|&inst| (function.block_of(inst), function.sequence(inst)));
        shown.dedup();
        shown
    }

    fn used_by(&self, insts: &[Inst]) -> BTreeSet<Reg> {
        let replaced = self.change.replacements.iter().flat_map(|pair| [pair.old, pair.new]);
        insts.iter().flat_map(|&inst| self.change.uses(inst)).chain(replaced).collect()
    }

    fn named(&self, regs: impl Iterator<Item = Reg>) -> Vec<Named> {
        let named = |reg: Reg| {
            Some(Named { name: reg.to_string(), value: self.show_value(self.values.get(&reg)?) })
        };
        regs.filter_map(named).collect()
    }

    fn inputs(&self, shown: &[Inst]) -> Vec<Named> {
        let shown_set: BTreeSet<Inst> = shown.iter().copied().collect();
        let is_input = |reg: &Reg| !shown_set.contains(&self.function.def(*reg));
        let mut inputs = self.named(self.used_by(shown).into_iter().filter(is_input));
        if shown.iter().all(|&inst| self.function[inst].access.is_none()) {
            return inputs;
        }
        let symbols = self.unknowns.variables.borrow();
        let symbols = symbols.iter().filter_map(|(origin, &address)| match origin {
            Origin::Symbol(name) => Some((format!("@{name}"), self.show(address))),
            _ => None,
        });
        let symbols: BTreeMap<_, _> = symbols.collect();
        inputs.extend(symbols.into_iter().map(|(name, value)| Named { name, value }));
        for (source, contents) in self.unknowns.contents.borrow().iter().collect::<BTreeMap<_, _>>()
        {
            let moment = match source {
                Source::Segment(_, 0) => String::new(),
                Source::Segment(_, calls) => format!(" after call {calls}"),
                Source::Volatile(..) | Source::Load(_) => continue,
            };
            let bytes: BTreeMap<_, _> =
                contents.evaluate(self.terms, &Model::default()).into_iter().collect();
            inputs.extend(bytes.iter().map(|(address, byte)| Named {
                name: format!("byte at {}{moment}", show(address)),
                value: show(byte),
            }));
        }
        inputs
    }
}
