//! Decides what the workers do next.
//!
//! Programs go out in batches. Answers are read in the order of the batches, so which firings of a
//! rule count as its first depends on the seed alone, and not on the number of workers.

use super::worker::{Job, Sequence};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

const BATCH: u64 = 50;
/// A rule's first firing is validated in this many batches.
const FIRST_FIRINGS: u32 = 3;

pub(super) struct Schedule<'a> {
    sequence: Sequence,
    rule_names: &'a [String],
    unsent: Range<u64>,
    urgent: VecDeque<Job>,
    /// By its first program: each batch that was answered before an earlier one, with its end and
    /// its first firings.
    early: BTreeMap<u64, (u64, BTreeMap<usize, u64>)>,
    settled: u64,
    validations: Vec<u32>,
}

impl<'a> Schedule<'a> {
    pub fn new(sequence: Sequence, programs: u64, rule_names: &'a [String]) -> Schedule<'a> {
        Schedule {
            sequence,
            rule_names,
            unsent: 0..programs,
            urgent: VecDeque::new(),
            early: BTreeMap::new(),
            settled: 0,
            validations: vec![0; rule_names.len()],
        }
    }

    pub fn next(&mut self) -> Option<Job> {
        self.urgent.pop_front().or_else(|| {
            let programs =
                self.unsent.start..self.unsent.end.min(self.unsent.start.saturating_add(BATCH));
            self.unsent.start = programs.end;
            (!programs.is_empty()).then(|| Job {
                sequence: self.sequence,
                programs,
                rules: Vec::new(),
            })
        })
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
        let job =
            |(number, rules)| Job { sequence: self.sequence, programs: number..number + 1, rules };
        self.urgent.extend(wanted.into_iter().map(job));
    }
}
