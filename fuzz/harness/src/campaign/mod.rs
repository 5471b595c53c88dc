//! Fuzzing with no instrumentation: seeded programs, checked in worker processes.
//!
//! The campaign itself never compiles or runs a program, so it outlives any crash or hang. With a
//! number of programs as its limit, its summary is the same for any number of workers.

mod fuzzer;
mod ledger;
mod pool;
mod replay;
mod schedule;
mod watchdog;
mod worker;

pub use fuzzer::{Fuzzer, Oracle, Validation};
pub use ledger::Group;
pub(crate) use replay::replay_command;
pub use replay::{option_words, replay_words};
pub use worker::{Sequence, serve};

use crate::generator::Generator;
use crate::{Finding, InputError, Report};
use ledger::Ledger;
use pool::{Death, Pool};
use schedule::Schedule;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use worker::{Answer, Job};

const TICK: Duration = Duration::from_millis(100);
/// How long work that is under way may go on after the time is up.
const GRACE: Duration = Duration::from_secs(1);

pub struct Campaign<'a> {
    pub generator: &'a Generator<'a>,
    pub sequence: Sequence,
    pub programs: Option<u64>,
    pub time: Option<Duration>,
    pub workers: usize,
    /// Starts a process that calls [`serve`] with a generator like this one.
    pub worker: &'a dyn Fn() -> Command,
    /// Where findings go. It is made when the first one is.
    pub folder: &'a Path,
    /// The user's rules, for the replay commands.
    pub rule_files: &'a [PathBuf],
    /// Ends the campaign at once when it is set.
    pub stop: &'a AtomicBool,
}

#[derive(Default)]
pub struct Summary {
    pub programs: u64,
    pub instructions: u64,
    /// How many programs had a run compared, had an unsupported part, and had every step validated.
    pub compared: u64,
    pub unsupported: u64,
    pub validated: u64,
    pub elapsed: Duration,
    /// Totals and firings; the findings are in `groups`.
    pub report: Report,
    /// By cause.
    pub groups: BTreeMap<String, Group>,
}

impl Campaign<'_> {
    /// `watch` gets the summary so far several times a second, with each new group once.
    pub fn run(
        &self,
        mut watch: impl FnMut(&Summary, Option<&Group>),
    ) -> Result<Summary, InputError> {
        let failed = |error| InputError::usage(format!("cannot run a worker process: {error}"));
        let names = self.generator.rules().step_names();
        let mut schedule = Schedule::new(self.sequence, self.programs.unwrap_or(u64::MAX), names);
        let (mut pool, ledger) = (
            Pool::new(self.workers, self.worker),
            Ledger { folder: self.folder, rule_files: self.rule_files },
        );
        let (mut summary, start) = (Summary::default(), Instant::now());
        loop {
            summary.elapsed = start.elapsed();
            let overtime = self.time.and_then(|time| summary.elapsed.checked_sub(time));
            if overtime.is_none() {
                pool.fill(|| schedule.next()).map_err(failed)?;
            }
            if pool.is_idle() || overtime > Some(GRACE) || self.stop.load(Ordering::Relaxed) {
                return Ok(summary);
            }
            let answered = match pool.wait(TICK).map_err(failed)? {
                Some((job, Err(_))) if job.programs.end - job.programs.start > 1 => {
                    schedule.split(&job);
                    None
                }
                Some((job, outcome)) => {
                    Some((outcome.unwrap_or_else(|death| self.blame(&job, &death)), job))
                }
                None => None,
            };
            if let Some((mut answer, job)) = answered {
                for (number, finding) in std::mem::take(&mut answer.findings) {
                    let program = self.generator.generate(&self.sequence.bytes(number));
                    let new = ledger.record(&mut summary.groups, number, &program, finding)?;
                    watch(&summary, new.as_ref());
                }
                summary.add(job, answer, &mut schedule);
            }
            watch(&summary, None);
        }
    }

    /// The answer that a worker would have given for the one program that killed it.
    fn blame(&self, job: &Job, death: &Death) -> Answer {
        let number = job.programs.start;
        let program = self.generator.generate(&self.sequence.bytes(number));
        let finding = Finding::new(death.kind, "", program.target, &death.message);
        Answer {
            findings: vec![(number, finding)],
            instructions: program.instruction_count() as u64,
            ..Answer::default()
        }
    }
}

impl Summary {
    fn add(&mut self, job: Job, answer: Answer, schedule: &mut Schedule<'_>) {
        if !job.rules.is_empty() {
            self.report.steps += answer.report.steps;
            return;
        }
        self.programs += job.programs.end - job.programs.start;
        self.instructions += answer.instructions;
        self.compared += answer.compared;
        self.unsupported += answer.unsupported;
        self.validated += answer.validated;
        self.report += answer.report;
        schedule.finish(job.programs, answer.first_firings);
    }
}
