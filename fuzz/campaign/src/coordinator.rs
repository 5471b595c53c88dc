//! Runs a campaign: hands jobs to the workers, and enters their answers.

use crate::bucketing::{Bucketing, ByMessage, Done};
use crate::causes::ByCause;
use crate::ledger::{Failure, Group, Ledger};
use crate::plan::Plan;
use crate::pool::{Pool, WorkerExit};
use crate::refusals::Refusals;
use crate::schedule::Schedule;
use crate::summary::Summary;
use crate::worker::{Answer, Job, Tally, Task};
use lockstep_driver::{Finding, InputError};
use lockstep_triage::{Accepted, write_index};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
/// How long checks, and triage, may go on after the time is up.
const CHECK_GRACE: Duration = Duration::from_millis(300);
const TRIAGE_GRACE: Duration = Duration::from_millis(700);
/// Once an llc has failed, no check begins in this last part of the time, since a failure that is
/// not triaged has no cause and so cannot be accepted.
const TRIAGE_SHARE: u32 = 10;
const MAX_TRIAGE_RESERVE: Duration = Duration::from_secs(60);

pub struct Campaign<'a> {
    pub plan: Plan<'a>,
    pub programs: Option<u64>,
    /// A deadline. What is not triaged by then stays as it was found.
    pub time: Option<Duration>,
    pub fail_fast: bool,
    pub triage: bool,
    pub accepted: &'a Accepted,
    pub workers: usize,
    /// Starts a process that calls [`crate::serve`] with a plan like this one.
    pub worker: &'a dyn Fn() -> Command,
    /// Ends the campaign at once when it is set.
    pub stop: &'a AtomicBool,
}

/// A campaign under way.
struct Coordinator<'a> {
    campaign: &'a Campaign<'a>,
    pool: Pool<'a>,
    schedule: Schedule<'a>,
    ledger: Ledger<'a>,
    bucketing: Box<dyn Bucketing>,
    refusals: Refusals,
    summary: Summary,
    /// Set once the checks that are under way have been called off.
    is_cut: bool,
    /// Set once no check is under way or to come.
    is_ending: bool,
}

impl Campaign<'_> {
    /// Gives the summary and the groups. `watch` gets the summary so far and the groups
    /// several times a second, with each new group once more.
    pub fn run(
        &self,
        mut watch: impl FnMut(&Summary, Vec<Group>, &[Group]),
    ) -> Result<(Summary, Vec<Group>), InputError> {
        let (mut coordinator, start) = (Coordinator::new(self), Instant::now());
        while !self.stop.load(Ordering::Relaxed) && coordinator.advance(start.elapsed())? {
            let Coordinator { summary, ledger, .. } = &mut coordinator;
            watch(
                summary,
                ledger.groups.values().cloned().collect(),
                &std::mem::take(&mut ledger.new_groups),
            );
        }
        let Coordinator { pool, mut bucketing, mut ledger, summary, .. } = coordinator;
        drop(pool);
        bucketing.close(&mut ledger)?;
        ledger.settle();
        if self.triage && !ledger.groups.is_empty() {
            write_index(self.plan.folder, summary.report.functions.coverage())?;
        }
        Ok((summary, ledger.groups.into_values().collect()))
    }
}

fn no_worker(error: std::io::Error) -> InputError {
    InputError::usage(format!("cannot run a worker process: {error}"))
}

impl<'a> Coordinator<'a> {
    fn new(campaign: &'a Campaign<'a>) -> Coordinator<'a> {
        let Campaign { plan, accepted, .. } = *campaign;
        let (programs, names) =
            (campaign.programs.unwrap_or(u64::MAX), plan.generator.rules().step_names());
        Coordinator {
            campaign,
            pool: Pool::new(campaign.workers, campaign.worker),
            schedule: Schedule::new(
                programs,
                names,
                plan.llvm.map(|_| plan.generator.target_count() as u64),
            ),
            ledger: Ledger::new(plan, accepted),
            bucketing: match plan.llvm {
                Some(_) if campaign.triage => Box::new(ByCause::new(&plan, campaign.fail_fast)),
                _ => Box::new(ByMessage::new(campaign.triage)),
            },
            refusals: Refusals::default(),
            summary: Summary::default(),
            is_cut: false,
            is_ending: false,
        }
    }

    /// Hands out work and waits a moment for an answer. Says whether there is more to do.
    fn advance(&mut self, elapsed: Duration) -> Done<bool> {
        let overtime = self.campaign.time.and_then(|time| elapsed.checked_sub(time));
        let is_satisfied = self.campaign.fail_fast && self.ledger.has_failed();
        let is_open = !is_satisfied && self.last_start().is_none_or(|last| elapsed < last);
        if overtime > Some(TRIAGE_GRACE) {
            return Ok(false);
        }
        if !self.is_ending && !self.is_cut {
            self.summary.elapsed = elapsed;
        }
        self.is_cut = overtime > Some(CHECK_GRACE) || is_satisfied;
        if self.is_cut {
            self.pool.cancel(|job| !matches!(job.task, Task::Triage(..)));
        }
        while self.pool.has_room() {
            let settled = (!self.is_ending).then_some(self.schedule.settled);
            let triage = self.bucketing.next(&mut self.ledger, settled)?;
            let Some(job) = triage.or_else(|| is_open.then(|| self.schedule.next())?) else {
                break;
            };
            self.pool.send(job).map_err(no_worker)?;
        }
        if self.pool.is_idle() {
            let was_ending = self.is_ending;
            self.is_ending = !is_open || !self.start_round();
            return Ok(!was_ending);
        }
        // A signal that stops us may have killed the worker too.
        if let Some((job, outcome)) = self.pool.wait(TICK).map_err(no_worker)?
            && (outcome.is_ok() || !self.campaign.stop.load(Ordering::Relaxed))
        {
            self.take(job, outcome)?;
        }
        Ok(true)
    }

    /// When the last check may begin.
    fn last_start(&self) -> Option<Duration> {
        let Campaign { time, triage, plan, .. } = *self.campaign;
        let is_needed = triage && plan.llvm.is_some() && !self.ledger.groups.is_empty();
        let reserve = (time? / TRIAGE_SHARE).min(MAX_TRIAGE_RESERVE);
        Some(time? - if is_needed { reserve } else { Duration::ZERO })
    }

    fn start_round(&mut self) -> bool {
        let mut steering = self.bucketing.steering(self.summary.tally.programs);
        self.summary.avoided = steering.mostly.len() + steering.always.len();
        steering.mostly.extend(self.refusals.shapes());
        self.schedule.start_round(steering)
    }

    fn take(&mut self, job: Job, outcome: Result<Answer, WorkerExit>) -> Done {
        let mut answer = match (&job.task, outcome) {
            (_, Ok(Answer { error: Some(error), .. })) => return Err(error),
            (Task::Triage(finding, _), outcome) => {
                let result = outcome.ok().and_then(|answer| answer.triaged);
                self.bucketing.triaged(&mut self.ledger, finding, result)?;
                let coverage = self.summary.report.functions.coverage();
                return write_index(self.campaign.plan.folder, coverage);
            }
            (_, Ok(answer)) => answer,
            (_, Err(_)) if self.is_cut => return Ok(()),
            (_, Err(_)) if job.programs.end - job.programs.start > 1 => {
                self.schedule.split(&job);
                return Ok(());
            }
            (_, Err(exit)) => self.blame(&job, &exit),
        };
        for (number, finding) in std::mem::take(&mut answer.findings) {
            let failure = Failure { number, steering: job.steering.clone(), finding };
            self.bucketing.add(&mut self.ledger, failure)?;
        }
        if job.task == Task::Check {
            self.refusals += answer.refusals;
            self.summary.tally += answer.tally;
            self.summary.report += answer.report;
            self.summary.report.dedup_shared();
            self.schedule.finish(job.programs, answer.first_firings);
        } else {
            self.summary.report.steps += answer.report.steps;
        }
        Ok(())
    }

    /// The answer that a worker would have given for the one program that killed it.
    fn blame(&self, job: &Job, exit: &WorkerExit) -> Answer {
        let number = job.programs.start;
        let program = self.campaign.plan.program(number, &job.steering);
        let finding = Finding::new(exit.kind, "", program.target, &exit.message);
        let instructions = program.instruction_count() as u64;
        let tally = Tally { programs: 1, instructions, ..Tally::default() };
        Answer { findings: vec![(number, finding)], tally, ..Answer::default() }
    }
}
