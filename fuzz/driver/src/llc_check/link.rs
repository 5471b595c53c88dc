//! Joins cases into one module, in which no two share a definition.

use crate::symbols::redirect;
use crate::{Case, Report};
use cranelift_entity::EntityRef;
use lockstep_ir::llvm::{FuncId, Function, Global, Module, RunLine, VarId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What ends the name of a symbol that belongs to one case.
const MARK: &str = ".linked";

#[derive(Default)]
pub(super) struct Linked {
    pub module: Module,
    pub run_lines: Vec<RunLine>,
    /// For each function, the case that brought it.
    owners: Vec<usize>,
    /// A declaration keeps its name if it can, since the name may be that of a library routine.
    declared: FxHashMap<Arc<str>, FuncId>,
}

fn suffix(case: usize) -> String {
    format!(".{case}{MARK}")
}

impl Linked {
    pub fn new(cases: &[Case<'_>]) -> Linked {
        let mut linked = Linked::default();
        // The cases of a batch are generated, and have neither, or are parts of one module.
        linked.module.triple.clone_from(&cases[0].module.triple);
        linked.module.markers.clone_from(&cases[0].module.markers);
        cases.iter().enumerate().for_each(|(index, case)| linked.add(index, case));
        linked
    }

    fn add(&mut self, index: usize, case: &Case<'_>) {
        let (mut module, suffix) = (case.module.clone(), suffix(index));
        let mut moved = FxHashMap::default();
        for (id, function) in &mut module.functions {
            let place = self.shared(function).unwrap_or_else(|| {
                let (next, name) = (FuncId::new(self.owners.len()), &mut function.symbol.name);
                self.owners.push(index);
                if function.body.is_some()
                    || *self.declared.entry(name.clone()).or_insert(next) != next
                {
                    *name = format!("{name}{suffix}").into();
                }
                next
            });
            moved.insert(Global::Function(id), Global::Function(place));
        }
        for (id, variable) in &mut module.variables {
            variable.symbol.name = format!("{}{suffix}", variable.symbol.name).into();
            let place = VarId::new(self.module.variables.len() + id.index());
            moved.insert(Global::Variable(id), Global::Variable(place));
        }
        redirect(&mut module, &moved);
        for (id, function) in module.functions {
            if moved[&Global::Function(id)] == Global::Function(self.module.functions.next_key()) {
                self.module.functions.push(function);
            }
        }
        module.variables.into_iter().for_each(|(_, it)| _ = self.module.variables.push(it));
        let rename =
            |line: &RunLine| RunLine { function: line.function.clone() + &suffix, ..line.clone() };
        self.run_lines.extend(case.run_lines.iter().map(rename));
    }

    /// An earlier case's declaration that is the same as this.
    fn shared(&self, function: &Function) -> Option<FuncId> {
        let known = self.declared.get(&function.symbol.name).copied();
        known.filter(|&id| self.module.functions.get(id) == Some(function))
    }

    /// Gives each case the reports on its functions, under its own names. `None` if a report is
    /// not about one case alone.
    pub fn distribute(&self, cases: usize, parts: BTreeMap<FuncId, Report>) -> Option<Vec<Report>> {
        let mut reports = vec![Report::default(); cases];
        for (function, mut part) in parts {
            let owner = self.owners[function.index()];
            let suffix = suffix(owner);
            for finding in part.findings.iter_mut().chain(&mut part.shared) {
                // A stated result may hold an address, which differs when the case stands alone.
                if let Some(line) = &mut finding.run_line
                    && let Some((call, _)) = line.rsplit_once(") == ")
                {
                    *line = format!("{call})");
                }
                let texts = [&mut finding.function, &mut finding.summary, &mut finding.details];
                for text in texts.into_iter().chain(&mut finding.run_line) {
                    *text = text.replace(&suffix, "");
                }
                // A fault in one case's data spoils the runs of all.
                if finding.summary.contains(MARK) {
                    return None;
                }
            }
            reports[owner] += part;
        }
        Some(reports)
    }
}
