//! The process that runs the code under test: one job in, one answer out, each a line of JSON.

use super::watchdog::Watchdog;
use super::{Fuzzer, Validation};
use crate::generator::seeded_bytes;
use crate::{GapKind, Report};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

/// Every step of one program in this many is validated.
const VALIDATION_PERIOD: u64 = 100;

/// Which programs a campaign has: its program `n` is program `n * shards + shard` of the seed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sequence {
    pub seed: u64,
    pub shard: u64,
    pub shards: u64,
}

impl Sequence {
    pub(super) fn bytes(self, number: u64) -> Vec<u8> {
        seeded_bytes(self.seed, number.wrapping_mul(self.shards).wrapping_add(self.shard))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Job {
    pub sequence: Sequence,
    pub programs: Range<u64>,
    /// Empty for programs that are new. Otherwise, the rules whose steps are to be validated in
    /// programs that have been checked already.
    pub rules: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Answer {
    /// With no findings and no gaps.
    pub report: Report,
    pub instructions: u64,
    pub compared: u64,
    pub unsupported: u64,
    pub validated: u64,
    /// The number of the first program in which each rule fired.
    pub first_firings: BTreeMap<usize, u64>,
    /// Each failing program's number, with its first finding. The others tend to follow from it.
    pub findings: Vec<(u64, crate::Finding)>,
}

/// Answers jobs until standard input ends. A program that makes no progress for `patience` ends
/// the process.
pub fn serve(mut fuzzer: Fuzzer<'_>, patience: Duration) -> io::Result<()> {
    let watchdog = Watchdog::start(patience);
    for line in io::stdin().lines() {
        let job = serde_json::from_str(&line?)?;
        let answer = serde_json::to_string(&work(&mut fuzzer, &job, &watchdog))?;
        writeln!(io::stdout(), "{answer}")?;
    }
    fuzzer.save();
    Ok(())
}

fn work(fuzzer: &mut Fuzzer<'_>, job: &Job, watchdog: &Watchdog) -> Answer {
    let mut answer = Answer::default();
    for number in job.programs.clone() {
        let validation = match number % VALIDATION_PERIOD {
            _ if !job.rules.is_empty() => Validation::Rules(&job.rules),
            0 => Validation::All,
            _ => Validation::None,
        };
        watchdog.feed();
        let program = fuzzer.generator.generate(&job.sequence.bytes(number));
        let mut report = fuzzer.check(&program, validation, &|_| watchdog.feed());
        answer.instructions += program.instruction_count() as u64;
        answer.compared += u64::from(report.functions.compared > 0);
        answer.validated += u64::from(matches!(validation, Validation::All));
        answer.unsupported +=
            u64::from(report.gaps.drain(..).any(|gap| gap.kind == GapKind::Unsupported));
        answer.findings.extend(report.findings.drain(..).next().map(|finding| (number, finding)));
        for &rule in report.firings.keys() {
            answer.first_firings.entry(rule).or_insert(number);
        }
        answer.report += report;
    }
    answer
}
