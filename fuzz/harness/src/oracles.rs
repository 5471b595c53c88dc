//! Puts a case before every oracle: the backend's own checks, the validator and the emulator.
//!
//! Whatever is not shown right or wrong is reported as a gap, so a report with neither findings nor
//! gaps means that every step asked for was proved, and that every function had a run compared.

use crate::case::Unit;
use crate::report::Evidence;
use crate::{Case, Finding, Gap, GapKind, Report, RunCache, llc, runs};
use lockstep_codegen::{Code, Compiler, Observer, Passes, Step, Target};
use lockstep_emulator::Run;
use lockstep_ir::Bits;
use lockstep_ir::llvm::{FuncId, Module};
use lockstep_ir::mir::Function;
use lockstep_verifier::{Cache, Config, Validator};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub struct Oracles<'a> {
    /// `None` validates no step.
    pub solver: Option<Solver<'a>>,
    pub inputs: Inputs,
    /// If not, no code is run, not even on a run line.
    pub makes_runs: bool,
    /// Remembers the runs of our own backend's code, for cases that come with their text.
    pub run_cache: Option<&'a RunCache>,
    /// Called from any thread as work gets done.
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

#[derive(Clone, Copy)]
pub struct Solver<'a> {
    pub config: &'a Config,
    pub cache: &'a Cache,
    /// Validate only the steps of these rules, or for an llc these passes.
    pub only: Option<&'a [String]>,
}

/// The generated arguments that each function runs on, after its run lines.
#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    pub seed: u64,
    pub count: usize,
    /// Also look for arguments that reach more blocks.
    pub search: bool,
}

impl Inputs {
    /// The run lines alone.
    pub const NONE: Inputs = Inputs { seed: 0, count: 0, search: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<'a> {
    Step,
    /// Twice for each selected function: once compiled, and once run.
    Function,
    /// Faults that the report will have, for whoever cannot wait for it.
    Found(&'a [Finding]),
}

/// What a stage made of one function, unless the report says why not.
type Made<T> = (Option<T>, Report);

struct Built<'a> {
    report: Report,
    /// The functions that are in the object.
    units: Vec<Unit<'a>>,
    object: Option<Vec<u8>>,
    /// For each selected function, before any run.
    evidence: Vec<(Option<FuncId>, Evidence)>,
}

impl Oracles<'_> {
    /// The emulator alone.
    pub fn emulation(inputs: Inputs) -> Oracles<'static> {
        Oracles { solver: None, inputs, makes_runs: true, run_cache: None, progress: &|_| {} }
    }

    /// Compiles, validates and runs.
    pub fn check(&self, case: &Case<'_>) -> Report {
        let report = match case.llvm {
            Some(llvm) => llc::check_all(self, llvm, std::slice::from_ref(case)).remove(0),
            None => self.run_built(case, self.build(case)),
        };
        self.concluded(case, report)
    }

    /// As [`Oracles::check`] on each of many small cases, but faster. They must share any llc.
    pub(crate) fn check_all(&self, cases: &[Case<'_>]) -> Vec<Report> {
        let reports = match cases.first().and_then(|case| case.llvm) {
            Some(llvm) => llc::check_all(self, llvm, cases),
            None => self.check_in_stages(cases),
        };
        cases.iter().zip(reports).map(|(case, report)| self.concluded(case, report)).collect()
    }

    fn concluded(&self, case: &Case<'_>, mut report: Report) -> Report {
        if report.functions.total == 0 {
            let reason = "no function is defined".into();
            report.gaps.push(Gap::new(GapKind::NotCompared, "", case.target, reason));
        } else if !self.makes_runs && report.steps.total + report.functions.proved == 0 {
            let reason = "there was no step to prove, and no run was asked for".into();
            report.gaps.push(Gap::new(GapKind::Undecided, "", case.target, reason));
        }
        report.findings.dedup();
        report
    }

    /// Takes all cases through one stage before the next, a target at a time. The code of one stage
    /// fits the processor's caches, and that of all stages does not.
    fn check_in_stages(&self, cases: &[Case<'_>]) -> Vec<Report> {
        let prepared = cases.iter().enumerate().map(|(at, it)| (at, it, it.compiler(), it.units()));
        let mut jobs = Vec::from_iter(prepared);
        jobs.sort_by_key(|(_, case, ..)| (case.target.name(), case.options.level as u8));
        let selected = Vec::from_iter(jobs.iter().map(|(_, case, compiler, units)| {
            Vec::from_iter(units.iter().map(|unit| self.select(case, compiler, unit)))
        }));
        let encoded =
            Vec::from_iter(jobs.iter().zip(selected).map(|((_, case, compiler, units), all)| {
                Vec::from_iter(
                    units.iter().zip(all).map(|(unit, it)| encode(case, compiler, unit, it)),
                )
            }));
        let built = Vec::from_iter(
            jobs.iter()
                .zip(encoded)
                .map(|((_, case, compiler, units), all)| self.link(case, compiler, units, all)),
        );
        let mut reports = vec![Report::default(); cases.len()];
        for ((index, case, ..), built) in jobs.iter().zip(built) {
            reports[*index] = self.run_built(case, built);
        }
        reports
    }

    fn run_built(
        &self,
        case: &Case<'_>,
        Built { mut report, mut units, object, evidence }: Built<'_>,
    ) -> Report {
        units.retain(|unit| unit.selected);
        let object = object.filter(|_| self.makes_runs);
        let runs =
            object.map(|object| self.run_or_recall(case, &object, &units)).unwrap_or_default();
        let by_function =
            FxHashMap::from_iter(runs.iter().filter_map(|(id, it)| Some(((*id)?, it))));
        for (id, mut evidence) in evidence {
            id.and_then(|id| by_function.get(&id)).inspect(|runs| evidence.add_runs(runs));
            report.functions.count(evidence);
        }
        runs.into_iter().for_each(|(_, part)| report += part);
        report
    }

    /// Compiles, validates, and makes one call. The run is missing if there is no code to call.
    pub fn call(
        &self,
        case: &Case<'_>,
        function: FuncId,
        arguments: &[Bits],
    ) -> (Report, Option<Run>) {
        if let Some(llvm) = case.llvm {
            return llc::call(self, llvm, case, function, arguments);
        }
        let Built { mut report, units, object, .. } = self.build(case);
        let object = object.filter(|_| units.iter().any(|unit| unit.reference == Some(function)));
        let made =
            object.and_then(|it| runs::run_once(case, &it, function, arguments, &mut report));
        report.functions.compared = (report.runs.agreed + report.runs.mismatched).min(1);
        let evidence = Evidence::of(&report, false);
        report.functions.count(evidence);
        (report, made)
    }

    fn build<'a>(&self, case: &Case<'a>) -> Built<'a> {
        let (compiler, units) = (case.compiler(), case.units());
        let compile =
            |unit: &Unit<'_>| encode(case, &compiler, unit, self.select(case, &compiler, unit));
        self.link(case, &compiler, &units, case.map(&units, compile))
    }

    fn link<'a>(
        &self,
        case: &Case<'a>,
        compiler: &Compiler<'_>,
        units: &[Unit<'a>],
        compiled: Vec<Made<Code>>,
    ) -> Built<'a> {
        let (mut report, mut built, mut codes) = (Report::default(), Vec::new(), Vec::new());
        let is_whole =
            self.solver.is_some_and(|it| it.only.is_none()) && matches!(case.passes, Passes::All);
        let mut evidence = Vec::new();
        for (unit, (code, mut part)) in units.iter().zip(compiled) {
            if unit.selected {
                // MIR may start so late that no step is left.
                evidence
                    .push((unit.reference, Evidence::of(&part, is_whole && part.steps.total > 0)));
            } else {
                // A callee's faults count, since they keep the selected function from being run.
                part =
                    Report { findings: part.findings, firings: part.firings, ..Report::default() };
            }
            report += part;
            built.extend(code.is_some().then_some(*unit));
            codes.extend(code);
        }
        let module = without_unsupported_data(case, &mut report);
        let object = case.attempt("", &mut report, || compiler.object(&module, &codes));
        Built { report, units: built, object, evidence }
    }

    /// Runs and validates the passes.
    fn select(&self, case: &Case<'_>, compiler: &Compiler<'_>, unit: &Unit<'_>) -> Made<Function> {
        let solver = self.solver.filter(|_| unit.selected);
        let mut validator = solver.map(|solver| Validator::new(solver.config, solver.cache));
        let only = solver.and_then(|solver| solver.only);
        let on_step = validator.as_mut().map(|validator| {
            move |step: &Step<'_>| {
                if only.is_none_or(|rules| rules.iter().any(|rule| rule == step.rule)) {
                    validator.step(step);
                    (self.progress)(Progress::Step);
                }
            }
        });
        let (function, mut report) = case.compile(compiler, unit, on_step, Ok);
        if let Some(validator) = &mut validator {
            // Translation gives the same function each time, so it can be watched by itself.
            let is_whole =
                function.is_some() && only.is_none() && matches!(case.passes, Passes::All);
            if let (true, None, Some(id)) = (is_whole, unit.machine, unit.reference) {
                let translate = || compiler.translate(case.module, id, validator);
                case.attempt(unit.name, &mut report, translate);
            }
            add_verdicts(validator.take_report(), case.target, &mut report);
        }
        (self.progress)(Progress::Found(&report.findings));
        if unit.selected {
            (self.progress)(Progress::Function);
        }
        (function, report)
    }
}

fn encode(
    case: &Case<'_>,
    compiler: &Compiler<'_>,
    unit: &Unit<'_>,
    (function, mut report): Made<Function>,
) -> Made<Code> {
    let code = function.and_then(|function| {
        case.attempt(unit.name, &mut report, || case.machine_code(compiler, function))
    });
    report.functions.compiled = code.is_some().into();
    (code, report)
}

/// No object is made of a module with unsupported data, yet the functions that do not use it can run.
pub(crate) fn without_unsupported_data<'a>(
    case: &Case<'a>,
    report: &mut Report,
) -> Cow<'a, Module> {
    let mut module = Cow::Borrowed(case.module);
    let of_variables =
        case.module.variables.values().filter_map(|variable| variable.unsupported.as_ref());
    for unsupported in case.module.unsupported.iter().chain(of_variables) {
        report.gaps.push(Gap::new(
            GapKind::Unsupported,
            "",
            case.target,
            unsupported.feature.clone(),
        ));
        module.to_mut().unsupported.clear();
    }
    if let Cow::Owned(module) = &mut module {
        module.variables.values_mut().for_each(|variable| variable.unsupported = None);
    }
    module
}

fn add_verdicts(verdicts: lockstep_verifier::Report, target: &Target, report: &mut Report) {
    report.steps = verdicts.counts;
    // Wrong steps come first: a crash after one may be its consequence.
    let mut findings: Vec<Finding> = Vec::new();
    for refutation in &verdicts.refutations {
        if findings.iter().all(|known| known.rule.as_ref() != Some(&refutation.rule)) {
            findings.push(Finding::of_refutation(refutation, target));
        }
    }
    report.findings.splice(0..0, findings);
    report.gaps.extend(verdicts.undecided.iter().map(|step| {
        let reason = format!("rule {} of pass {}: {}", step.rule, step.pass, step.reason);
        Gap::new(GapKind::Undecided, &step.function, target, reason)
    }));
}
