//! Puts a case before every oracle: the backend's own checks, the validator and the emulator.
//!
//! Whatever is not shown right or wrong is reported as a gap, so a report with neither findings nor
//! gaps means that every step asked for was proved, and that every function had a run compared.

use crate::case::Unit;
use crate::{Case, Finding, FindingKind, Gap, GapKind, Report, panics};
use lockstep_codegen::Code;
use lockstep_codegen::{Compiler, Observer, Passes, Step, Target};
use lockstep_emulator::{Emulator, Program, Run, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::llvm::{FuncId, Module, RunLine};
use lockstep_verifier::{Cache, Config, Validator};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::cell::RefCell;

#[derive(Clone, Copy)]
pub struct Oracles<'a> {
    /// `None` validates no step.
    pub solver: Option<Solver<'a>>,
    pub inputs: Inputs,
    /// Called from any thread as work gets done.
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

#[derive(Clone, Copy)]
pub struct Solver<'a> {
    pub config: &'a Config,
    pub cache: &'a Cache,
    /// Validate only the steps of these rules.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Step,
    /// Twice for each selected function: once compiled, and once run.
    Function,
}

impl Oracles<'_> {
    /// The emulator alone.
    pub fn emulation(inputs: Inputs) -> Oracles<'static> {
        Oracles { solver: None, inputs, progress: &|_| {} }
    }

    /// Compiles, validates and runs.
    pub fn check(&self, case: &Case<'_>) -> Report {
        let (mut report, mut runnable, object) = self.build(case);
        runnable.retain(|unit| unit.selected);
        if report.functions.total == 0 {
            report.gaps.push(Gap::new(
                GapKind::NotCompared,
                "",
                case.target,
                "no function is defined".into(),
            ));
        }
        let Some(object) = object.filter(|_| !runnable.is_empty()) else { return report };
        let mut lines: FxHashMap<&str, Vec<&RunLine>> = FxHashMap::default();
        let big_endian = case.target.layout().big_endian;
        for line in
            case.run_lines.iter().filter(|line| line.big_endian.is_none_or(|big| big == big_endian))
        {
            lines.entry(&line.function).or_default().push(line);
        }
        // Loading takes time in proportion to the object, so each share of the functions does it once.
        let shares = if case.parallel { 16 } else { 1 };
        let shares: Vec<&[Unit<'_>]> = runnable.chunks(runnable.len().div_ceil(shares)).collect();
        let reports = case.map(&shares, |units| {
            let mut report = Report::default();
            with_program(case, &object, &mut report, |program, report| {
                for unit in *units {
                    self.run(
                        case,
                        program,
                        unit,
                        lines.get(unit.name).map_or(&[], Vec::as_slice),
                        report,
                    );
                    (self.progress)(Progress::Function);
                }
            });
            report
        });
        reports.into_iter().for_each(|part| report += part);
        report.findings.dedup();
        report
    }

    /// Compiles, validates, and makes one call. The run is missing if there is no code to call.
    pub fn call(
        &self,
        case: &Case<'_>,
        function: FuncId,
        arguments: &[Bits],
    ) -> (Report, Option<Run>) {
        let (mut report, runnable, object) = self.build(case);
        let mut made = None;
        if let (Some(object), Some(unit)) =
            (object, runnable.iter().find(|unit| unit.reference == Some(function)))
        {
            with_program(case, &object, &mut report, |program, report| {
                let run = program.run_line(function, arguments, None);
                count(&run, report);
                record(case, &run, &line_for(unit.name, arguments, &run), report);
                made = Some(run);
            });
        }
        (report, made)
    }

    /// The object, with the functions that are in it.
    fn build<'a>(&self, case: &Case<'a>) -> (Report, Vec<Unit<'a>>, Option<Vec<u8>>) {
        let (compiler, units) = (case.compiler(), case.units());
        let (mut report, mut built, mut codes) = (Report::default(), Vec::new(), Vec::new());
        for (unit, (code, mut part)) in
            units.iter().zip(case.map(&units, |unit| self.compile(case, &compiler, unit)))
        {
            if !unit.selected {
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
        (report, built, object)
    }

    fn compile(
        &self,
        case: &Case<'_>,
        compiler: &Compiler<'_>,
        unit: &Unit<'_>,
    ) -> (Option<Code>, Report) {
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
        let (code, mut report) =
            case.compile(compiler, unit, on_step, |function| case.machine_code(compiler, function));
        if let Some(validator) = &mut validator {
            // Translation gives the same function each time, so it can be watched by itself.
            let is_whole = code.is_some() && only.is_none() && matches!(case.passes, Passes::All);
            if let (true, None, Some(id)) = (is_whole, unit.machine, unit.reference) {
                let translate = || compiler.translate(case.module, id, validator);
                case.attempt(unit.name, &mut report, translate);
            }
            add_verdicts(validator.take_report(), case.target, &mut report);
        }
        if unit.selected {
            (self.progress)(Progress::Function);
        }
        (code, report)
    }

    fn run(
        &self,
        case: &Case<'_>,
        program: &mut Program<'_>,
        unit: &Unit<'_>,
        lines: &[&RunLine],
        report: &mut Report,
    ) {
        let gap = |reason| Gap::new(GapKind::NotCompared, unit.name, case.target, reason);
        let Some(function) = unit.reference else {
            return report.gaps.push(gap("the file has no IR to compare it with".into()));
        };
        let before = report.runs;
        for line in lines {
            let run = program.run_line(function, &line.arguments, line.expected.as_ref());
            count(&run, report);
            record(case, &run, line, report);
        }
        let Inputs { seed, count: wanted, search } = self.inputs;
        let inputs = if search {
            program.search_inputs(function, seed, wanted)
        } else {
            program.inputs(function, seed, wanted)
        };
        let mut first_reason = None;
        for arguments in &inputs {
            let run = program.run(function, arguments);
            match &run.verdict {
                Verdict::SetAside(reason) => {
                    first_reason.get_or_insert_with(|| reason.clone());
                }
                // One failing run of a function is enough to read.
                Verdict::Mismatch(_) if report.runs.mismatched == before.mismatched => {
                    record(case, &run, &line_for(unit.name, arguments, &run), report);
                }
                _ => {}
            }
            count(&run, report);
        }
        if report.runs.agreed + report.runs.mismatched > before.agreed + before.mismatched {
            report.functions.compared += 1;
        } else if let Some(reason) = first_reason {
            report.gaps.push(gap(format!("every run was set aside; the first: {reason}")));
        } else if lines.is_empty() {
            report.gaps.push(gap("it had no run".into()));
        }
    }
}

/// No object is made of a module with unsupported data, yet the functions that do not use it can run.
fn without_unsupported_data<'a>(case: &Case<'a>, report: &mut Report) -> Cow<'a, Module> {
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

fn line_for(function: &str, arguments: &[Bits], run: &Run) -> RunLine {
    let (arguments, expected) = (arguments.to_vec(), run.stated_result().cloned());
    RunLine { function: function.into(), arguments, expected, big_endian: None, span: 0..0 }
}

fn count(run: &Run, report: &mut Report) {
    report.runs.total += 1;
    match run.verdict {
        Verdict::Agreed => report.runs.agreed += 1,
        Verdict::SetAside(_) => report.runs.set_aside += 1,
        Verdict::Mismatch(_) => report.runs.mismatched += 1,
    }
}

/// Reports a run that did not agree.
fn record(case: &Case<'_>, run: &Run, line: &RunLine, report: &mut Report) {
    match &run.verdict {
        Verdict::Agreed => {}
        Verdict::Mismatch(mismatch) => {
            report.findings.push(Finding::of_mismatch(mismatch, line, case.target))
        }
        Verdict::SetAside(reason) => {
            let reason = format!("`{line}` was set aside: {reason}");
            report.gaps.push(Gap::new(GapKind::NotCompared, &line.function, case.target, reason));
        }
    }
}

/// Loads the object into this thread's emulator for the target. One that panics is not used again.
fn with_program(
    case: &Case<'_>,
    object: &[u8],
    report: &mut Report,
    work: impl FnOnce(&mut Program<'_>, &mut Report),
) {
    thread_local! {
        static IDLE: RefCell<FxHashMap<&'static str, Emulator>> = RefCell::default();
    }
    let outcome = panics::catch(|| {
        let idle = IDLE.with_borrow_mut(|idle| idle.remove(case.target.name()));
        let mut emulator = idle.unwrap_or_else(|| Emulator::new(case.target));
        let loaded =
            emulator.load(case.module, object).map(|mut program| work(&mut program, report));
        IDLE.with_borrow_mut(|idle| idle.insert(case.target.name(), emulator));
        loaded
    });
    match outcome {
        Ok(Ok(())) => {}
        Ok(Err(error)) => {
            report.gaps.push(Gap::new(GapKind::NotCompared, "", case.target, error.to_string()))
        }
        Err(panic) => {
            report.findings.push(Finding::new(FindingKind::Crash, "", case.target, &panic))
        }
    }
}
