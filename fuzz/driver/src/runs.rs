//! Runs an object's functions against the interpreter.

use crate::case::Unit;
use crate::run_cache::{Entry, Reports};
use crate::{Case, Finding, FindingKind, Gap, GapKind, Inputs, Oracles, Progress, Report, panics};
use lockstep_emulator::{Emulator, Program, Run, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::llvm::{FuncId, RunLine};
use lockstep_platform::{LoadError, Toolchain};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

impl Oracles<'_> {
    /// As [`Oracles::run_all`], from the cache if it has that.
    pub(crate) fn run_or_recall(
        &self,
        case: &Case<'_>,
        object: &[u8],
        units: &[Unit<'_>],
    ) -> Reports {
        let entry = self.run_cache.and_then(|cache| cache.entry(case, object, units, self.inputs));
        if let Some(reports) = entry.as_ref().and_then(Entry::recall) {
            units.iter().for_each(|_| (self.progress)(Progress::Function));
            return reports;
        }
        let reports = self.run_all(case, object, units);
        entry.inspect(|entry| entry.remember(&reports));
        reports
    }

    /// A report on the runs of each unit, and on anything that kept the object from running.
    pub(crate) fn run_all(&self, case: &Case<'_>, object: &[u8], units: &[Unit<'_>]) -> Reports {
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
        let size = |units: &&[Unit<'_>]| units.iter().map(|it| case.size(it.reference)).sum();
        let reports = case.map_by_size(&shares, size, |units| {
            let (mut parts, mut whole) = (Vec::new(), Report::default());
            with_program(case, object, &mut whole, |program, _| {
                for unit in *units {
                    let mut report = Report::default();
                    let lines = lines.get(unit.name).map_or(&[][..], Vec::as_slice);
                    self.run(case, program, unit, lines, &mut report);
                    // An llc's findings are yet to be confirmed.
                    if case.llvm.is_none() {
                        (self.progress)(Progress::Found(&report.findings));
                    }
                    parts.push((unit.reference, report));
                    (self.progress)(Progress::Function);
                }
            });
            parts.push((None, whole));
            parts
        });
        reports.into_iter().flatten().collect()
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
        let (before, mut is_open) = (report.runs, false);
        for line in lines {
            let run = program.run_line(function, &line.arguments, line.expected.as_ref());
            is_open |= matches!(run.verdict, Verdict::Undecided(_));
            count(&run, report);
            record(case, &run, line, report);
        }
        let Inputs { seed, count: wanted, search } = self.inputs;
        let seed = case.input_seed.unwrap_or(seed);
        let inputs = match (search, unit.is_proved) {
            (true, true) => program.quick_inputs(function, seed, wanted),
            (true, false) => program.search_inputs(function, seed, wanted),
            (false, _) => program.inputs(function, seed, wanted),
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
                Verdict::Undecided(_) if !is_open => {
                    is_open = true;
                    record(case, &run, &bare_line(unit.name, arguments.clone()), report);
                }
                Verdict::Agreed | Verdict::Undecided(_) | Verdict::Mismatch(_) => {}
            }
            count(&run, report);
        }
        // Runs that agreed do not make up for one in which the code did what we cannot judge.
        if is_open && report.runs.mismatched == before.mismatched {
            return;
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

/// Makes one call, unless the object cannot be loaded.
pub(crate) fn run_once(
    case: &Case<'_>,
    object: &[u8],
    function: FuncId,
    arguments: &[Bits],
    report: &mut Report,
) -> Option<Run> {
    let mut made = None;
    with_program(case, object, report, |program, report| {
        let run = program.run_line(function, arguments, None);
        let name = &case.module.functions[function].symbol.name;
        count(&run, report);
        record(case, &run, &line_for(name, arguments, &run), report);
        made = Some(run);
    });
    made
}

/// Makes so many generated calls, with the `given` arguments in place of theirs, until one goes wrong.
/// They are given only if the prover has refuted the function.
pub(crate) fn try_arguments(
    case: &Case<'_>,
    (object, toolchain): (&[u8], &Toolchain),
    function: FuncId,
    given: Option<&[Option<Bits>]>,
    wanted: usize,
) -> Report {
    let (mut report, name) = (Report::default(), &case.module.functions[function].symbol.name);
    if wanted == 0 {
        return report;
    }
    with_program_from(toolchain.clone(), case, object, &mut report, |program, report| {
        for mut arguments in program.inputs(function, 0, wanted) {
            arguments
                .iter_mut()
                .zip(given.unwrap_or_default())
                .for_each(|(own, given)| given.iter().for_each(|it| own.clone_from(it)));
            let run = Some(program.run(function, &arguments));
            let run = run.filter(|it| matches!(it.verdict, Verdict::Mismatch(_)));
            if let Some(run) =
                run.or_else(|| given.and_then(|_| program.run_frozen(function, &arguments)))
            {
                count(&run, report);
                return record(case, &run, &line_for(name, &arguments, &run), report);
            }
        }
    });
    report
}

pub(crate) fn toolchain(case: &Case<'_>) -> Toolchain {
    case.llvm.map(|llvm| Toolchain::llc(&llvm.llc.words)).unwrap_or_default()
}

/// A run line that comes from no file, holds for both byte orders, and states no result.
pub fn bare_line(function: &str, arguments: Vec<Bits>) -> RunLine {
    RunLine { function: function.into(), arguments, expected: None, big_endian: None, span: 0..0 }
}

fn line_for(function: &str, arguments: &[Bits], run: &Run) -> RunLine {
    RunLine { expected: run.stated_result().cloned(), ..bare_line(function, arguments.to_vec()) }
}

fn count(run: &Run, report: &mut Report) {
    report.runs.total += 1;
    match run.verdict {
        Verdict::Agreed => report.runs.agreed += 1,
        Verdict::SetAside(_) | Verdict::Undecided(_) => report.runs.set_aside += 1,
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
        Verdict::Undecided(reason) => {
            let reason = format!("`{line}` is undecided: {reason}");
            report.gaps.push(Gap::new(GapKind::NotCompared, &line.function, case.target, reason));
        }
        Verdict::SetAside(reason) => {
            let reason = format!("`{line}` was set aside: {reason}");
            report.gaps.push(Gap::new(GapKind::NotCompared, &line.function, case.target, reason));
        }
    }
}

fn with_program(
    case: &Case<'_>,
    object: &[u8],
    report: &mut Report,
    work: impl FnOnce(&mut Program<'_>, &mut Report),
) {
    with_program_from(toolchain(case), case, object, report, work);
}

/// Loads the object into this thread's emulator for the target. One that panics is not used again.
fn with_program_from(
    toolchain: Toolchain,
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
        let mut emulator =
            idle.unwrap_or_else(|| Emulator::new(case.target.family(), case.target.layout()));
        let program = emulator.load_from(toolchain, case.module, object);
        let loaded = program.map(|mut program| work(&mut program, report));
        IDLE.with_borrow_mut(|idle| idle.insert(case.target.name(), emulator));
        loaded
    });
    match outcome {
        Ok(Ok(())) => {}
        // Our own backend must not make an object that a linker would refuse.
        Ok(Err(error @ LoadError::Invalid(_))) if case.llvm.is_none() => report
            .findings
            .push(Finding::new(FindingKind::Crash, "", case.target, &error.to_string())),
        Ok(Err(error)) => {
            report.gaps.push(Gap::new(GapKind::NotCompared, "", case.target, error.to_string()))
        }
        Err(panic) => {
            report.findings.push(Finding::new(FindingKind::Crash, "", case.target, &panic))
        }
    }
}
