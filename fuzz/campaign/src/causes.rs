//! Groups llc's failures by cause, and steers programs away from the common ones.
//!
//! Only triage can name a cause, and it is too slow for every failure. So a failing program that has
//! the shape of an earlier reduced case is counted with it, and ever fewer of those are triaged, in
//! case another fault hides among them. Failures are taken in the order of their programs, one at a
//! time, so the groups do not depend on the number of workers.

use crate::bucketing::{Bucketing, Done};
use crate::ledger::{Failure, Group, Ledger};
use crate::plan::{Plan, Steering};
use crate::worker::Job;
use lockstep_driver::{Finding, FindingKind};
use lockstep_triage::{Cause, Entry, Shape};
use std::collections::BTreeMap;

/// Of the failures with a known shape, those whose count is a power of this are triaged.
const RETRIAGE_BASE: u64 = 8;
/// How many programs tell how common a shape is.
const SAMPLE: u64 = 500;
/// A shape is avoided once it has failed this often, and in one of this many programs that have it.
const COMMON_FAILURES: u64 = 3;
const COMMON_ONE_IN: u64 = 10;

struct Known {
    kind: FindingKind,
    shape: Shape,
    cause: Cause,
    failures: u64,
    is_avoided: bool,
}

pub(crate) struct ByCause {
    fail_fast: bool,
    sample: Vec<Shape>,
    waiting: BTreeMap<u64, Failure>,
    /// The failure that is being triaged, and its files.
    in_triage: Option<(Failure, Group)>,
    known: Vec<Known>,
}

impl ByCause {
    pub fn new(plan: &Plan<'_>, fail_fast: bool) -> ByCause {
        let sample = (0..SAMPLE).map(|it| plan.program(it, &Steering::default()).shape()).collect();
        ByCause { fail_fast, sample, waiting: BTreeMap::new(), in_triage: None, known: Vec::new() }
    }

    /// The most particular shape that may explain the failure.
    fn explanation(&mut self, ledger: &Ledger<'_>, failure: &Failure) -> Option<&mut Known> {
        let shape = ledger.program(failure).shape();
        let fits = |it: &&mut Known| it.kind == failure.finding.kind && it.shape.is_in(&shape);
        self.known.iter_mut().filter(fits).max_by_key(|known| known.shape.feature_count())
    }

    /// The cause of the group that `cause` belongs to. Groups that it covers merge into its own.
    fn settle(&mut self, ledger: &mut Ledger<'_>, cause: &Cause, group: &mut Group) -> Cause {
        if let Some(known) = self.known.iter().find(|known| known.cause.covers(cause)) {
            return known.cause.clone();
        }
        for known in self.known.iter_mut().filter(|known| cause.covers(&known.cause)) {
            let narrower = std::mem::replace(&mut known.cause, cause.clone());
            if let Some(old) = ledger.groups.remove(&narrower.to_string()) {
                (group.programs, group.first) =
                    (group.programs + old.programs, group.first.min(old.first));
                ledger.discard(&old);
            }
        }
        cause.clone()
    }
}

impl Bucketing for ByCause {
    fn add(&mut self, _: &mut Ledger<'_>, failure: Failure) -> Done {
        self.waiting.insert(failure.number, failure);
        Ok(())
    }

    fn next(&mut self, ledger: &mut Ledger<'_>, settled: Option<u64>) -> Done<Option<Job>> {
        if self.fail_fast && ledger.has_failed() {
            self.waiting.clear();
        }
        while self.in_triage.is_none()
            && let Some(first) = self.waiting.first_entry()
            && settled.is_none_or(|settled| *first.key() < settled)
        {
            let failure = first.remove();
            if let Some(known) = self.explanation(ledger, &failure) {
                known.failures += 1;
                if RETRIAGE_BASE.pow(known.failures.ilog(RETRIAGE_BASE)) != known.failures {
                    ledger.count(&known.cause.to_string(), failure.number);
                    continue;
                }
            }
            let name =
                format!("{}-{}", failure.finding.kind, ledger.plan.sequence.index(failure.number));
            let name = ledger.claim(&name)?;
            let (group, job) = (ledger.save(&failure, &name)?, failure.triage_job(name));
            self.in_triage = Some((failure, group));
            return Ok(Some(job));
        }
        Ok(None)
    }

    fn triaged(
        &mut self,
        ledger: &mut Ledger<'_>,
        _: &Finding,
        result: Option<(Entry, Shape)>,
    ) -> Done {
        let (failure, mut group) = self.in_triage.take().expect("a triage was under way");
        let Some((own, entry, shape)) =
            result.and_then(|it| Some((it.0.cause.clone()?, it.0, it.1)))
        else {
            ledger.discard(&group);
            return ledger.record(&failure).map(drop);
        };
        let (kind, cause) = (failure.finding.kind, self.settle(ledger, &own, &mut group));
        if self.known.iter().all(|it| (it.kind, &it.shape) != (kind, &shape)) {
            self.known.push(Known {
                kind,
                shape,
                cause: cause.clone(),
                failures: 1,
                is_avoided: false,
            });
        }
        let known = ledger.groups.get(&cause.to_string()).and_then(|it| it.entry.as_ref());
        if known.is_some_and(|known| own != cause || known.instructions <= entry.instructions) {
            ledger.count(&cause.to_string(), failure.number);
            ledger.discard(&group);
        } else {
            (group.is_accepted, group.entry) = (ledger.accepted.has(&entry), Some(entry));
            ledger.put(cause.to_string(), group).inspect(|old| ledger.discard(old));
        }
        Ok(())
    }

    /// A shape that few of its programs fail on is too broad to give up. A hang costs too much to
    /// meet again at all. A crash costs a whole batch, and shows nothing that lies behind it.
    fn steering(&mut self, checked: u64) -> Steering {
        let mut steering = Steering::default();
        for known in &mut self.known {
            let sampled = self.sample.iter().filter(|it| known.shape.is_in(it)).count() as u64;
            let is_crash = known.kind == FindingKind::Crash;
            known.is_avoided |= (is_crash || known.failures >= COMMON_FAILURES)
                && known.failures * COMMON_ONE_IN >= checked.saturating_mul(sampled) / SAMPLE;
            if known.kind == FindingKind::Hang || is_crash && known.is_avoided {
                steering.always.push(known.shape.clone());
            } else if known.is_avoided {
                steering.mostly.push(known.shape.clone());
            }
        }
        steering
    }

    fn close(&mut self, ledger: &mut Ledger<'_>) -> Done {
        let (interrupted, files) = self.in_triage.take().unzip();
        for failure in std::mem::take(&mut self.waiting).into_values().chain(interrupted) {
            match self.explanation(ledger, &failure) {
                Some(known) => ledger.count(&known.cause.to_string(), failure.number),
                None => _ = ledger.record(&failure)?,
            }
        }
        files.inspect(|group| ledger.discard(group));
        Ok(())
    }
}
