//! Turns a replay that failed into a refutation.

use super::Goal;
use super::change::Side;
use super::context::is_constant;
use super::region::Region;
use crate::Refutation;
use crate::prover::{Name, Value};
use crate::solver::Answer;
use lockstep_ir::mir::{Inst, Opcode, Reg};
use lockstep_ir::semantics::Val;
use std::collections::{BTreeMap, BTreeSet};

impl Region<'_> {
    /// `None` if every check is met.
    pub fn explain(mut self, goal: Goal<'_>) -> Option<Refutation> {
        let Answer::Satisfiable(model) = self.counterexample() else { return None };
        let (change, function, shown) = (self.change, self.function, self.shown(goal));
        let on = |side| shown.iter().copied().filter(move |&inst| change.is_on(inst, side));
        let defs = |side| on(side).flat_map(|inst| function[inst].defs.iter().copied());
        let shown_set: BTreeSet<Inst> = shown.iter().copied().collect();
        let is_input = |reg: &Reg| !shown_set.contains(&function.def(*reg));
        self.refinement.inputs = self.named(self.used_by(&shown).into_iter().filter(is_input));
        self.refinement.old_values = self.named(defs(Side::Old));
        self.refinement.new_values = self.named(defs(Side::New));
        let accesses = shown.iter().any(|&inst| function[inst].access.is_some());
        if accesses {
            let symbols = self.symbols();
            self.refinement.inputs.extend(symbols);
        }
        let mut counterexample = self.refinement.explain(&model)?;
        if accesses {
            counterexample.inputs.extend(self.world.unknowns.bytes(self.terms, &model));
        }
        let mut after: Vec<_> = on(Side::New).map(|inst| change.text(inst)).collect();
        let replacements = change.replacements.iter();
        after.extend(replacements.map(|pair| format!("; {} replaces {}", pair.new, pair.old)));
        Some(Refutation {
            function: function.name.to_string(),
            pass: change.step.pass,
            rule: change.step.rule.into(),
            before: on(Side::Old).map(|inst| change.text(inst)).collect(),
            after,
            counterexample,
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

    fn named(&self, regs: impl Iterator<Item = Reg>) -> Vec<(String, Value)> {
        regs.filter_map(|reg| Some((reg.to_string(), *self.values.get(&reg)?))).collect()
    }

    fn symbols(&self) -> BTreeMap<String, Value> {
        let symbol = |(address, name)| match name {
            Name::Address(name) => Some((format!("@{name}"), Val::defined(self.terms, address))),
            _ => None,
        };
        self.world.unknowns.names().into_iter().filter_map(symbol).collect()
    }
}
