//! The oracles on llc's work: its passes before the validator, and its object before the emulator.

use super::compile::{Built, Fate, compile};
use super::link::Linked;
use super::passes::{self, PassRun};
use super::{Llvm, baseline, dialect};
use crate::oracles::{Solver, without_unsupported_data};
use crate::{Case, Finding, Gap, GapKind, Oracles, Progress, Report, panics};
use lockstep_ir::Unsupported;
use lockstep_ir::llvm::{FuncId, Module};
use lockstep_verifier::{Counterexample, Verdict};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// What the oracles made of one module.
pub(crate) struct Checked {
    /// On the module as a whole.
    pub whole: Report,
    pub functions: BTreeMap<FuncId, Report>,
    pub object: Option<Vec<u8>>,
    /// The module with no body for a function whose code the user's command would not give.
    pub reference: Module,
}

impl Checked {
    pub fn merged(&self) -> Report {
        let mut report = self.whole.clone();
        self.functions.values().for_each(|part| report += part.clone());
        report
    }
}

/// A report for each case. Those of one target and level share an llc process.
pub(crate) fn check_all(oracles: &Oracles<'_>, llvm: &Llvm, cases: &[Case<'_>]) -> Vec<Report> {
    let mut batches: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, case) in cases.iter().enumerate() {
        batches.entry((case.target.name(), case.options.level as u8)).or_default().push(index);
    }
    let mut reports = vec![Report::default(); cases.len()];
    for indices in batches.values() {
        let batch = Vec::from_iter(indices.iter().map(|&index| cases[index]));
        let checked = check_batch(oracles, llvm, &batch);
        indices.iter().zip(checked).for_each(|(&index, report)| reports[index] = report);
    }
    reports
}

fn check_batch(oracles: &Oracles<'_>, llvm: &Llvm, cases: &[Case<'_>]) -> Vec<Report> {
    let check = |case: &Case<'_>| match &llvm.baseline {
        Some(baseline) => baseline::check(oracles, llvm, baseline, case),
        None => check(oracles, llvm, case),
    };
    if let [only] = cases {
        return vec![check(only).merged()];
    }
    let linked = Linked::new(cases);
    let (module, run_lines) = (&linked.module, &linked.run_lines);
    let Checked { whole, functions, .. } = check(&Case { module, run_lines, ..cases[0] });
    let is_divisible = whole.findings.is_empty() && whole.gaps.is_empty();
    is_divisible.then(|| linked.distribute(cases.len(), functions)).flatten().unwrap_or_else(|| {
        let halves = cases.chunks(cases.len().div_ceil(2));
        halves.flat_map(|half| check_batch(oracles, llvm, half)).collect()
    })
}

pub(super) fn check(oracles: &Oracles<'_>, llvm: &Llvm, case: &Case<'_>) -> Checked {
    let mut checked = build(oracles, llvm, case);
    let Some(object) = &checked.object else { return checked };
    let mut units = case.units();
    units.retain(|unit| {
        let report = unit.reference.and_then(|id| checked.functions.get(&id));
        unit.selected && report.is_some_and(|it| it.functions.compiled > 0)
    });
    let case = Case { module: &checked.reference, ..*case };
    for (function, report) in oracles.run_all(&case, object, &units) {
        *function.map_or(&mut checked.whole, |id| checked.functions.entry(id).or_default()) +=
            report;
    }
    checked
}

/// Compiles and validates.
pub(crate) fn build(oracles: &Oracles<'_>, llvm: &Llvm, case: &Case<'_>) -> Checked {
    let mut whole = Report::default();
    let mut reference = without_unsupported_data(case, &mut whole).into_owned();
    let Built { object, mut fates } = compile(llvm, &Case { module: &reference, ..*case });
    let object = object.map_err(|fate| record(case, "", fate, &mut whole)).ok();
    let (mut functions, mut selected) = (BTreeMap::new(), Vec::new());
    for unit in case.units() {
        let id = unit.reference.expect("llc is given IR");
        let (mut report, body) = (Report::default(), &mut reference.functions[id].body);
        let fate = fates.remove(&id);
        selected.extend((unit.selected && fate.is_none() && object.is_some()).then_some(id));
        if fate.as_ref().is_some_and(|fate| !matches!(fate, Fate::FellBack(_))) {
            *body = Some(Err(Unsupported::new("llc gave no code")));
        }
        report.functions.total = 1;
        report.functions.compiled = (object.is_some() && matches!(body, Some(Ok(_)))).into();
        fate.into_iter().for_each(|fate| record(case, unit.name, fate, &mut report));
        if !unit.selected {
            report = Report { findings: report.findings, ..Report::default() };
        }
        functions.insert(id, report);
    }
    let mut checked = Checked { whole, functions, object, reference };
    if let Some(solver) = oracles.solver {
        add_verdicts(oracles, solver, llvm, case, &selected, &mut checked);
    }
    (0..case.function_count()).for_each(|_| (oracles.progress)(Progress::Function));
    checked
}

fn record(case: &Case<'_>, function: &str, fate: Fate, report: &mut Report) {
    let (kind, reason) = match fate {
        Fate::Failed(finding) => return report.findings.push(*finding),
        Fate::Unsupported(reason) => (GapKind::Unsupported, reason),
        Fate::Declined(reason) => (GapKind::Declined, reason),
        Fate::FellBack(reason) => (GapKind::FellBack, reason),
    };
    report.functions.declined += u64::from(kind == GapKind::Declined);
    report.functions.fell_back += u64::from(kind == GapKind::FellBack);
    report.gaps.push(Gap::new(kind, function, case.target, reason));
}

fn add_verdicts(
    oracles: &Oracles<'_>,
    solver: Solver<'_>,
    llvm: &Llvm,
    case: &Case<'_>,
    functions: &[FuncId],
    checked: &mut Checked,
) {
    let undecided = |function, reason| Gap::new(GapKind::Undecided, function, case.target, reason);
    let verdicts = match validate(solver, oracles.progress, llvm, case, functions) {
        Ok(verdicts) => verdicts,
        Err(reason) => return checked.whole.gaps.push(undecided("", reason)),
    };
    let named = functions.iter().map(|&id| (&*case.module.functions[id].symbol.name, id));
    let named = FxHashMap::from_iter(named);
    for (run, verdict) in &verdicts {
        let report = named.get(&*run.function).and_then(|id| checked.functions.get_mut(id));
        let report = report.unwrap_or(&mut checked.whole);
        report.steps.total += 1;
        match verdict {
            Verdict::Proved => report.steps.proved += 1,
            Verdict::Refuted(example) => {
                report.steps.refuted += 1;
                let finding = Finding::of_counterexample(example, &run.function, case.target);
                report.findings.push(Finding { pass: Some(run.pass.clone()), ..finding });
            }
            Verdict::Undecided(reason) => {
                report.steps.undecided += 1;
                report.gaps.push(undecided(&run.function, format!("pass {}: {reason}", run.pass)));
            }
        }
    }
}

/// A verdict for each of GlobalISel's passes that changed one of the functions, which are in order.
pub(crate) fn validate(
    solver: Solver<'_>,
    progress: &(dyn Fn(Progress) + Sync),
    llvm: &Llvm,
    case: &Case<'_>,
    functions: &[FuncId],
) -> Result<Vec<(PassRun, Verdict<Counterexample>)>, String> {
    let Case { module, target, options, .. } = *case;
    if functions.is_empty() || !llvm.llc.uses_global_isel(target, options.level) {
        return Ok(Vec::new());
    }
    let text =
        dialect::print(module, llvm.llc.version(), |id| functions.binary_search(&id).is_ok());
    // Printing the MIR takes several times as long as compiling.
    let llc = llvm.command(target, 10 * text.lines().count());
    let runs = passes::record(&llc, target, options.level, &text);
    let mut runs = runs.map_err(|failure| format!("llc did not print its passes: {failure}"))?;
    runs.retain(|run| solver.only.is_none_or(|passes| passes.contains(&run.pass)));
    let verdicts = case.map(&runs, |run| {
        let verdict = panics::catch(|| run.validate(target, module, solver.config, solver.cache));
        progress(Progress::Step);
        verdict.unwrap_or_else(|panic| Some(Verdict::Undecided(panic.replace('\n', ": "))))
    });
    Ok(runs.into_iter().zip(verdicts).filter_map(|(run, it)| Some((run, it?))).collect())
}
