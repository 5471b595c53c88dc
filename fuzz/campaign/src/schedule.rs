//! Decides which programs the workers check next.
//!
//! Programs go out in batches, and batches in rounds. Answers are read in the order of the batches,
//! and what was learnt steers programs only from the next round on. So which programs there are, and
//! which firings of a rule count as its first, depends on the seed and not on the number of workers.

use crate::plan::Steering;
use crate::worker::{Job, Task};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

const BATCH: u64 = 50;
/// Batches for an llc grow to this size for each target, and rounds to this many batches.
const LLC_BATCH: u64 = 1000;
const LLC_ROUND: u64 = 32;
/// A rule's first firing is validated in this many batches.
const FIRST_FIRINGS: u32 = 3;

pub(crate) struct Schedule<'a> {
    rule_names: &'a [String],
    /// For an llc, how many targets the programs are spread over.
    llc_targets: Option<u64>,
    programs: u64,
    /// What is left of this round.
    unsent: Range<u64>,
    steering: Steering,
    urgent: VecDeque<Job>,
    /// By its first program: each batch that was answered before an earlier one, with its end and
    /// its first firings.
    early: BTreeMap<u64, (u64, BTreeMap<usize, u64>)>,
    /// Every program before this one has been answered.
    pub settled: u64,
    validations: Vec<u32>,
}

impl<'a> Schedule<'a> {
    pub fn new(programs: u64, rule_names: &'a [String], llc_targets: Option<u64>) -> Schedule<'a> {
        Schedule {
            rule_names,
            llc_targets,
            programs,
            unsent: 0..0,
            steering: Steering::default(),
            urgent: VecDeque::new(),
            early: BTreeMap::new(),
            settled: 0,
            validations: vec![0; rule_names.len()],
        }
    }

    /// Early batches are small, so that common faults are known before they are met in numbers.
    fn batch(&self) -> u64 {
        self.llc_targets
            .map_or(BATCH, |it| (self.unsent.start / 2).clamp(2 * BATCH, it * LLC_BATCH))
    }

    /// Whether there is another round. Each is as long as all before it.
    pub fn start_round(&mut self, steering: Steering) -> bool {
        let (start, batch) = (self.unsent.end, self.batch());
        let length = self.llc_targets.map_or(u64::MAX, |_| start.clamp(batch, LLC_ROUND * batch));
        (self.unsent, self.steering) =
            (start..start.saturating_add(length).min(self.programs), steering);
        !self.unsent.is_empty()
    }

    pub fn next(&mut self) -> Option<Job> {
        self.urgent.pop_front().or_else(|| {
            let end = self.unsent.end.min(self.unsent.start.saturating_add(self.batch()));
            let programs = std::mem::replace(&mut self.unsent.start, end)..end;
            (!programs.is_empty()).then(|| self.job(programs, Task::Check))
        })
    }

    fn job(&self, programs: Range<u64>, task: Task) -> Job {
        Job { programs, steering: self.steering.clone(), task }
    }

    /// Sends each program of a batch by itself, to learn which one killed the worker.
    pub fn split(&mut self, job: &Job) {
        self.urgent.extend(
            job.programs.clone().map(|number| Job { programs: number..number + 1, ..job.clone() }),
        );
    }

    pub fn finish(&mut self, programs: Range<u64>, first_firings: BTreeMap<usize, u64>) {
        self.early.insert(programs.start, (programs.end, first_firings));
        let mut wanted: BTreeMap<u64, Vec<String>> = BTreeMap::new();
        while let Some((end, first_firings)) = self.early.remove(&self.settled) {
            self.settled = end;
            for (rule, number) in first_firings {
                if self.validations[rule] < FIRST_FIRINGS {
                    self.validations[rule] += 1;
                    wanted.entry(number).or_default().push(self.rule_names[rule].clone());
                }
            }
        }
        for (number, rules) in wanted {
            self.urgent.push_back(self.job(number..number + 1, Task::Validate(rules)));
        }
    }
}
