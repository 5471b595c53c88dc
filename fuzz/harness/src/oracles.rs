//! Puts a case before every oracle: the backend's own checks, the validator and the emulator.
//!
//! Whatever is not shown right or wrong is reported as a gap, so a report with neither findings nor
//! gaps means that every step asked for was proved, and that every function had a run compared.

use crate::case::Unit;
use crate::{Case, Finding, FindingKind, Gap, GapKind, Report, llc, panics};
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
        self.check_all(std::slice::from_ref(case)).remove(0)
    }

    /// As [`Oracles::check`] on each case, but much faster for an llc, which all must then share.
    pub(crate) fn check_all(&self, cases: &[Case<'_>]) -> Vec<Report> {
        let mut reports = match cases.first().and_then(|case| case.llvm) {
            Some(llvm) => llc::check_all(self, llvm, cases),
            None => cases.iter().map(|case| self.check_ours(case)).collect(),
        };
        for (report, case) in reports.iter_mut().zip(cases) {
            if report.functions.total == 0 {
                let reason = "no function is defined".into();
                report.gaps.push(Gap::new(GapKind::NotCompared, "", case.target, reason));
            }
            report.findings.dedup();
        }
        reports
    }

    fn check_ours(&self, case: &Case<'_>) -> Report {
        let (mut report, mut runnable, object) = self.build(case);
        runnable.retain(|unit| unit.selected);
        let parts = object.map(|object| self.run_all(case, &object, &runnable));
        parts.into_iter().flatten().for_each(|(_, part)| report += part);
        report
    }

    /// A report on the runs of each unit, and on anything that kept the object from running.
    pub(crate) fn run_all(
        &self,
        case: &Case<'_>,
        object: &[u8],
        units: &[Unit<'_>],
    ) -> Vec<(Option<FuncId>, Report)> {
        let mut lines: FxHashMap<&str, Vec<&RunLine>> = FxHashMap::default();
        let big_endian = case.target.layout().big_endian;
        for line in
            case.run_lines.iter().filter(|line| line.big_endian.is_none_or(|big| big == big_endian))
        {
            lines.entry(&line.function).or_default().push(line);
        }
        // Loading takes time in proportion to the object, so each share of the functions does it once.
        let shares = if case.parallel { 16 } else { 1 };
        let shares: Vec<&[Unit<'_>]> = units.chunks(units.len().div_ceil(shares).max(1)).collect();
        let reports = case.map(&shares, |units| {
            let (mut parts, mut whole) = (Vec::new(), Report::default());
            with_program(case, object, &mut whole, |program, _| {
                for unit in *units {
                    let mut report = Report::default();
                    let lines = lines.get(unit.name).map_or(&[][..], Vec::as_slice);
                    self.run(case, program, unit, lines, &mut report);
                    parts.push((unit.reference, report));
                    (self.progress)(Progress::Function);
                }
            });
            parts.push((None, whole));
            parts
        });
        reports.into_iter().flatten().collect()
    }

    /// Compiles, validates, and makes one call. The run is missing if there is no code to call.
    pub fn call(
        &self,
        case: &Case<'_>,
        function: FuncId,
        arguments: &[Bits],
    ) -> (Report, Option<Run>) {
        let (mut report, object, module) = match case.llvm {
            Some(llvm) => {
                let checked = llc::build(self, llvm, case);
                let (report, is_built) =
                    (checked.merged(), checked.functions[&function].functions.compiled > 0);
                (report, checked.object.filter(|_| is_built), Cow::Owned(checked.reference))
            }
            None => {
                let (report, built, object) = self.build(case);
                let is_built = built.iter().any(|unit| unit.reference == Some(function));
                (report, object.filter(|_| is_built), Cow::Borrowed(case.module))
            }
        };
        let (case, mut made) = (&Case { module: &module, ..*case }, None);
        if let Some(object) = object {
            with_program(case, &object, &mut report, |program, report| {
                let run = program.run_line(function, arguments, None);
                let name = &module.functions[function].symbol.name;
                count(&run, report);
                record(case, &run, &line_for(name, arguments, &run), report);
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
        let loaded = emulator.load(case.module, object).map(|mut program| {
            if case.llvm.is_some() {
                program.allow_widened_reads();
            }
            work(&mut program, report)
        });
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
