//! The oracles on llc's work: its passes before the validator, and its object before the emulator.

use super::compile::{Built, Rejection, compile};
use crate::llc::input::READS_FILES;
use crate::llc::passes::{self, PassRun};
use crate::llc::{Llvm, assumptions};
use crate::oracles::Solver;
use crate::report::Evidence;
use crate::{Case, Finding, Gap, GapKind, Oracles, Progress, Report, foreign_code, panics, runs};
use lockstep_ir::Unsupported;
use lockstep_ir::llvm::{FuncId, Module};
use lockstep_platform::Toolchain;
use lockstep_verifier::{Counterexample, Counts, Verdict};
use std::collections::{BTreeMap, BTreeSet};

/// Says which of a case's selected functions to check.
pub(super) type Choice<'a> = &'a dyn Fn(FuncId) -> bool;

/// A verdict on GlobalISel's translator and each generic pass that changed a function, or why there is none.
pub type PassVerdicts = Result<Vec<(PassRun, Verdict<Counterexample>)>, String>;

/// What the oracles made of one module.
pub(super) struct Checked {
    /// On the module as a whole.
    pub whole: Report,
    pub functions: BTreeMap<FuncId, Report>,
    /// The functions of which every generic pass got a verdict.
    pub validated: BTreeSet<FuncId>,
    /// Whether llc could not read the case's text, and got the module as we print it.
    pub is_reprinted: bool,
    pub object: Option<Vec<u8>>,
    /// The module with no body for a function whose code the user's command would not give.
    pub reference: Module,
}

impl Checked {
    /// Counts each function by what was shown of it.
    pub fn rated(mut self, case: &Case<'_>) -> Checked {
        for (id, report) in self.functions.iter_mut().filter(|it| it.1.functions.total > 0) {
            let evidence =
                Evidence::of(report, self.validated.contains(id) || report.code.total > 0);
            report.count(&self.reference.functions[*id].symbol.name, case.target, evidence);
            report.functions.reprinted = self.is_reprinted.into();
        }
        self
    }

    pub fn merged(&self) -> Report {
        let mut report = self.whole.clone();
        self.functions.values().for_each(|part| report += part.clone());
        report
    }
}

/// Compiles, validates and runs. The findings are not confirmed.
pub(super) fn check_only(
    oracles: &Oracles<'_>,
    llvm: &Llvm,
    case: &Case<'_>,
    choice: Choice<'_>,
) -> Checked {
    let mut checked = build(oracles, llvm, case, choice);
    for (function, report) in run(oracles, case, &checked, choice) {
        *function.map_or(&mut checked.whole, |id| checked.functions.entry(id).or_default()) +=
            report;
    }
    prove_code(oracles, case, &mut checked);
    checked.whole.gaps.dedup();
    checked
}

/// Proves the object, for each function that no run has found wrong.
fn prove_code(oracles: &Oracles<'_>, case: &Case<'_>, checked: &mut Checked) {
    let solver = oracles.solver.filter(|_| oracles.proves_code);
    let Some((solver, object)) = solver.zip(checked.object.as_deref()) else { return };
    let compiled = checked.functions.iter().filter(|it| it.1.functions.compiled > 0);
    let (wrong, open): (Vec<_>, Vec<_>) =
        compiled.map(|it| *it.0).partition(|it| checked.functions[it].runs.mismatched > 0);
    let case = &Case { module: &checked.reference, ..*case };
    let reports = foreign_code::prove(
        case,
        solver,
        (object, &runs::toolchain(case)),
        &open,
        oracles.progress,
    );
    let refuted =
        Report { code: Counts { total: 1, refuted: 1, ..Counts::default() }, ..Report::default() };
    for (id, part) in
        open.into_iter().zip(reports).chain(wrong.into_iter().map(|it| (it, refuted.clone())))
    {
        let report = checked.functions.entry(id).or_default();
        let needs_run = part.code.proved == 0
            || case
                .run_lines
                .iter()
                .any(|it| it.function == *case.module.functions[id].symbol.name);
        report.gaps.retain(|it| it.kind != GapKind::NotCompared || needs_run);
        // All that the translator did is behind a proved object.
        let open = report.gaps.len();
        report.gaps.retain(|it| {
            part.code.proved == 0
                || !it
                    .pass
                    .as_deref()
                    .is_some_and(|it| crate::llc::names::is_same(it, passes::TRANSLATOR))
        });
        let covered = (open - report.gaps.len()) as u64;
        (report.steps.total, report.steps.undecided) =
            (report.steps.total - covered, report.steps.undecided - covered);
        *report += part;
    }
}

/// Runs the functions that were compiled.
pub(super) fn run(
    oracles: &Oracles<'_>,
    case: &Case<'_>,
    checked: &Checked,
    choice: Choice<'_>,
) -> Vec<(Option<FuncId>, Report)> {
    let Some(object) = checked.object.as_ref().filter(|_| oracles.makes_runs) else {
        return Vec::new();
    };
    let mut units = case.units();
    units.retain(|unit| {
        let report = unit.reference.filter(|&id| choice(id)).map(|id| &checked.functions[&id]);
        unit.selected && report.is_some_and(|it| it.functions.compiled > 0)
    });
    oracles.run_all(&Case { module: &checked.reference, ..*case }, object, &units)
}

/// Compiles the text as it was written, or failing that the module as we print it, and says which.
fn compile_readable(llvm: &Llvm, case: &Case<'_>, whole: &mut Report) -> (Built, bool) {
    let why = match compile(llvm, case) {
        Ok(built) => return (built, false),
        Err(why) => why,
    };
    let lost = case.text.and_then(|text| assumptions::lost_in_printing(case.module, text));
    // What only a later version has cannot bear on the code of this one.
    let is_newer = |text| lockstep_ir::llvm::Written::new(text).is_ok_and(|it| it.is_after_22());
    let is_too_old = match llvm.llc.version() {
        ..22 => true,
        22 => case.text.is_some_and(is_newer),
        _ => false,
    };
    if lost.is_some() || why == READS_FILES || !is_too_old {
        let lost = lost.map(|names| format!(", without {names}")).unwrap_or_default();
        let reason = format!(
            "llc cannot take the file ({why}), and got the module as Lockstep prints it{lost}"
        );
        whole.gaps.push(Gap::new(GapKind::Unsupported, "", case.target, reason));
    }
    (compile(llvm, &Case { text: None, ..*case }).expect("only a text can be unreadable"), true)
}

/// Compiles and validates.
pub(super) fn build(
    oracles: &Oracles<'_>,
    llvm: &Llvm,
    case: &Case<'_>,
    choice: Choice<'_>,
) -> Checked {
    let mut whole = Report::default();
    let mut reference = case.without_unsupported_data(&mut whole).into_owned();
    let (Built { object, mut rejections, text }, is_reprinted) =
        compile_readable(llvm, &Case { module: &reference, ..*case }, &mut whole);
    if let Some(written) = case.text.filter(|_| !is_reprinted) {
        assumptions::forget_block_addresses(&mut reference, written);
    }
    let object = object.map_err(|rejection| record(case, "", rejection, &mut whole)).ok();
    let (mut functions, mut selected) = (BTreeMap::new(), Vec::new());
    for unit in case.units() {
        let id = unit.reference.expect("llc is given IR");
        let (mut report, body) = (Report::default(), &mut reference.functions[id].body);
        let (rejection, is_selected) = (rejections.remove(&id), unit.selected && choice(id));
        selected.extend((is_selected && rejection.is_none() && object.is_some()).then_some(id));
        if rejection.as_ref().is_some_and(|rejection| !matches!(rejection, Rejection::FellBack(_)))
            && matches!(body, Some(Ok(_)))
        {
            *body = Some(Err(Unsupported::new("llc gave no code")));
        }
        // Whichever function it is, the user's command stops on the file.
        let is_stop = |rejection: &Rejection| {
            !matches!(rejection, Rejection::FellBack(_) | Rejection::Unsupported(_))
        };
        let rejection = rejection.filter(|rejection| is_selected || is_stop(rejection));
        rejection.into_iter().for_each(|rejection| record(case, unit.name, rejection, &mut report));
        if is_selected {
            report.functions.total = 1;
            report.functions.compiled = (object.is_some() && matches!(body, Some(Ok(_)))).into();
        } else {
            report.functions = Default::default();
        }
        functions.insert(id, report);
    }
    let validated = BTreeSet::new();
    let mut checked = Checked { whole, functions, validated, is_reprinted, object, reference };
    if let Some(solver) = oracles.solver {
        let case = &Case { text: case.text.filter(|_| !is_reprinted), ..*case };
        let verdicts = validate(solver, oracles.progress, llvm, case, &text, &selected);
        for (&id, verdicts) in selected.iter().zip(verdicts) {
            checked.validated.extend((verdicts.is_ok() && solver.only.is_none()).then_some(id));
            add_verdicts(case, id, verdicts, checked.functions.entry(id).or_default());
        }
    }
    (0..case.function_count()).for_each(|_| (oracles.progress)(Progress::Function));
    checked
}

fn record(case: &Case<'_>, function: &str, rejection: Rejection, report: &mut Report) {
    let (kind, reason) = match rejection {
        Rejection::Failed(finding) => return report.findings.push(*finding),
        Rejection::Unsupported(reason) | Rejection::Error(reason) => (GapKind::Unsupported, reason),
        Rejection::Declined(reason) => (GapKind::Declined, reason),
        Rejection::FellBack(reason) => (GapKind::FellBack, reason),
    };
    report.functions.declined += u64::from(kind == GapKind::Declined);
    report.functions.fell_back += u64::from(kind == GapKind::FellBack);
    report.gaps.push(Gap::new(kind, function, case.target, reason));
}

fn add_verdicts(case: &Case<'_>, id: FuncId, verdicts: PassVerdicts, report: &mut Report) {
    let name = &case.module.functions[id].symbol.name;
    let leave_open = |report: &mut Report, reason, pass| {
        report.steps.undecided += 1;
        report.gaps.push(Gap { pass, ..Gap::new(GapKind::Undecided, name, case.target, reason) });
    };
    // Passes that were not seen count as one step.
    report.steps.total += verdicts.as_ref().map_or(1, Vec::len) as u64;
    for (run, verdict) in verdicts.map_err(|it| leave_open(report, it, None)).unwrap_or_default() {
        match verdict {
            Verdict::Proved => report.steps.proved += 1,
            Verdict::Refuted(example) => {
                report.steps.refuted += 1;
                let finding = Finding::of_counterexample(&example, name, case.target.isa());
                report.findings.push(Finding { pass: Some(run.pass), ..finding });
            }
            Verdict::Undecided(reason) => {
                leave_open(report, format!("pass {}: {reason}", run.pass), Some(run.pass))
            }
        }
    }
}

/// The verdicts for each of the functions, which `text` defines. There are none unless GlobalISel selects.
pub fn validate(
    solver: Solver<'_>,
    progress: &(dyn Fn(Progress) + Sync),
    llvm: &Llvm,
    case: &Case<'_>,
    text: &str,
    functions: &[FuncId],
) -> Vec<PassVerdicts> {
    let Case { module, target, options, .. } = *case;
    // Printing the MIR takes several times as long as compiling.
    let llc = case.llc_command(llvm, 10 * text.lines().count());
    if functions.is_empty() || !llc.uses_global_isel(target, options.level) {
        return Vec::new();
    }
    let names = Vec::from_iter(functions.iter().map(|&id| &*module.functions[id].symbol.name));
    let recorded = passes::record(&llc, target, options.level, text, &names);
    let is_wanted = |run: &&PassRun| solver.only.is_none_or(|passes| passes.contains(&run.pass));
    let runs = Vec::from_iter(recorded.iter().flatten().flatten().filter(is_wanted));
    let toolchain = &Toolchain::llc(&llvm.llc.words);
    let verdicts = case.map(&runs, |run| {
        let verdict = panics::catch(|| {
            run.validate((target, toolchain), module, solver.config, solver.cache)
        });
        progress(Progress::Step);
        verdict.unwrap_or_else(|panic| Some(Verdict::open(panic.replace('\n', ": "))))
    });
    let mut verdicts = verdicts.into_iter();
    let mut judged = |runs: &Vec<PassRun>| {
        let pairs = runs.iter().filter(is_wanted).zip(&mut verdicts);
        pairs.filter_map(|(run, verdict)| Some((run.clone(), verdict?))).collect()
    };
    recorded.iter().map(|runs| runs.as_ref().map(&mut judged).map_err(String::clone)).collect()
}
