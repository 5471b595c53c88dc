//! The oracles applied to our own backend: its steps go to the validator, its object to the emulator.

use crate::case::Unit;
use crate::report::Evidence;
use crate::{Case, Finding, Gap, GapKind, Oracles, Progress, Report, runs};
use lockstep_codegen::{Code, Compiler, Observer, Passes, Step, Target};
use lockstep_emulator::Run;
use lockstep_ir::Bits;
use lockstep_ir::llvm::FuncId;
use lockstep_ir::mir::Function;
use lockstep_verifier::Validator;
use rustc_hash::FxHashMap;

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
    pub(crate) fn check_ours(&self, case: &Case<'_>) -> Report {
        self.run_built(case, self.build(case))
    }

    /// Takes all cases through one stage before the next, a target at a time. The code of one stage
    /// fits the processor's caches, and that of all stages does not.
    pub(crate) fn check_in_stages(&self, cases: &[Case<'_>]) -> Vec<Report> {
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

    pub(crate) fn call_ours(
        &self,
        case: &Case<'_>,
        function: FuncId,
        arguments: &[Bits],
    ) -> (Report, Option<Run>) {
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
        let module = case.without_unsupported_data(&mut report);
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
