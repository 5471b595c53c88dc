//! The process that runs the code under test: one job in, one answer out, each a line of JSON.

use crate::fuzzer::{Fuzzer, Validation};
use crate::generator::Program;
use crate::plan::{Plan, Steering};
use crate::refusals::Refusals;
use crate::watchdog::{Watchdog, time_with_children};
use lockstep_driver::{Finding, Gap, GapKind, InputError, Report};
use lockstep_triage::{Entry, Shape, Triage};
use lockstep_verifier::solver_error;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::{AddAssign, Range};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// Every step of one program in this many is validated.
const VALIDATION_PERIOD: u64 = 100;
/// Validation starts llc several times, so the programs that get it come this many together.
const LLC_VALIDATION_RUN: u64 = 25;
/// The processor time for which one finding may be reduced, with llc's.
const TRIAGE_TIME: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub programs: Range<u64>,
    pub steering: Steering,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Task {
    Check,
    /// The steps of these rules, in a program that has been checked already.
    Validate(Vec<String>),
    /// The one program's finding, into files with this name.
    Triage(Box<Finding>, String),
}

/// Counts of programs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub programs: u64,
    /// In all programs.
    pub instructions: u64,
    /// Those with a run compared.
    pub compared: u64,
    pub unsupported: u64,
    /// Those with every step validated.
    pub validated: u64,
    /// Those with a function that llc's GlobalISel gave up on, with an error or else in silence.
    pub declined: u64,
    pub fell_back: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.programs += other.programs;
        self.instructions += other.instructions;
        self.compared += other.compared;
        self.unsupported += other.unsupported;
        self.validated += other.validated;
        self.declined += other.declined;
        self.fell_back += other.fell_back;
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    /// With no findings and no gaps.
    pub report: Report,
    pub tally: Tally,
    #[serde(default)]
    pub refusals: Refusals,
    /// The number of the first program in which each rule fired.
    pub first_firings: BTreeMap<usize, u64>,
    /// Each failing program's number, with its first finding. The others tend to follow from it.
    pub findings: Vec<(u64, Finding)>,
    /// With the shape of the reduced case.
    pub triaged: Option<(Entry, Shape)>,
    /// What could not be written, or how the solver failed.
    pub error: Option<InputError>,
}

struct Worker<'a> {
    plan: Plan<'a>,
    fuzzer: Fuzzer<'a>,
    watchdog: Watchdog,
}

/// Answers jobs until standard input ends. A program that makes no progress for `hang_after` ends
/// the process.
pub fn serve<'a>(plan: Plan<'a>, fuzzer: Fuzzer<'a>, hang_after: Duration) -> io::Result<()> {
    let mut worker = Worker { plan, fuzzer, watchdog: Watchdog::start(hang_after) };
    for line in io::stdin().lines() {
        let job: Job = serde_json::from_str(&line?)?;
        let mut answer = match &job.task {
            Task::Triage(finding, name) => match worker.triage(&job, finding, name).transpose() {
                Ok(triaged) => Answer { triaged, ..Answer::default() },
                Err(error) => Answer { error: Some(error), ..Answer::default() },
            },
            _ => worker.check(&job),
        };
        let lost = |error| InputError::usage(format!("the proofs were not kept: {error}"));
        answer.error = answer.error.or(worker.fuzzer.failure.take().map(lost));
        answer.error = answer.error.or(solver_error().map(InputError::usage));
        writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
    }
    worker.fuzzer.save();
    Ok(())
}

impl Worker<'_> {
    fn check(&mut self, job: &Job) -> Answer {
        let Worker { plan, fuzzer, watchdog } = self;
        let run = if plan.llvm.is_some() { LLC_VALIDATION_RUN } else { 1 };
        let validation = |number: u64| match &job.task {
            Task::Validate(rules) => Validation::Rules(rules),
            _ if (number / run).is_multiple_of(VALIDATION_PERIOD) => Validation::All,
            _ => Validation::None,
        };
        let work =
            Vec::from_iter(job.programs.clone().map(|it| (it, fuzzer.allowed(validation(it)))));
        let mut answer = Answer::default();
        for together in work.chunk_by(|a, b| a.1 == b.1) {
            watchdog.feed();
            let validation = together[0].1;
            let programs =
                Vec::from_iter(together.iter().map(|it| plan.program(it.0, &job.steering)));
            let reports = fuzzer.check(&programs, plan.llvm, validation, &|_| watchdog.feed());
            for ((&(number, _), program), report) in together.iter().zip(&programs).zip(reports) {
                if plan.llvm.is_some() {
                    let is_refusal = |it: &Gap| {
                        matches!(
                            it.kind,
                            GapKind::Unsupported | GapKind::Declined | GapKind::FellBack
                        )
                    };
                    answer.refusals.note(program, report.gaps.iter().any(is_refusal));
                }
                answer.add(number, program, validation, report);
            }
        }
        answer
    }

    /// `None` if the program does not fail again.
    fn triage(
        &self,
        job: &Job,
        finding: &Finding,
        name: &str,
    ) -> Option<Result<(Entry, Shape), InputError>> {
        let program = self.plan.program(job.programs.start, &job.steering);
        let (target, level) = (program.target, program.options.level);
        let subject = program.into_subject().with_run_of(finding);
        let diagnosis = self.in_time(|stop| {
            let triage = Triage {
                rules: self.plan.generator.rules(),
                llvm: self.plan.llvm,
                config: &self.fuzzer.config,
                cache: &self.fuzzer.cache,
                folder: self.plan.folder,
                stop,
                progress: &|_| {},
            };
            Some(triage.diagnose_as(&subject, &triage.confirm(&subject, finding)?, name))
        })?;
        Some(diagnosis.map(|it| (it.entry, Shape::of(&it.reduced.module, target, level))))
    }

    /// Keeps the watchdog quiet for the time of a triage, and then tells `work` to stop.
    fn in_time<T>(&self, work: impl FnOnce(&AtomicBool) -> T) -> T {
        let (stop, start, (done, ended)) =
            (&AtomicBool::new(false), time_with_children(), channel::<()>());
        let watchdog = &self.watchdog;
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while time_with_children().saturating_sub(start) < TRIAGE_TIME
                    && ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout)
                {
                    watchdog.feed();
                }
                stop.store(true, Ordering::Relaxed);
            });
            let _done = done;
            work(stop)
        })
    }
}

impl Answer {
    fn add(
        &mut self,
        number: u64,
        program: &Program,
        validation: Validation<'_>,
        mut report: Report,
    ) {
        self.tally += Tally {
            programs: 1,
            instructions: program.instruction_count() as u64,
            compared: (report.functions.compared > 0).into(),
            unsupported: report.gaps.drain(..).any(|it| it.kind == GapKind::Unsupported).into(),
            validated: (validation == Validation::All
                && report.steps.total + report.functions.proved > 0)
                .into(),
            declined: report.functions.declined.min(1),
            fell_back: report.functions.fell_back.min(1),
        };
        report.baseline.different = report.baseline.different.min(1);
        self.findings.extend(report.findings.drain(..).next().map(|finding| (number, finding)));
        for &rule in report.firings.keys() {
            self.first_firings.entry(rule).or_insert(number);
        }
        report.passed.clear();
        self.report += report;
    }
}
