//! How failures are put into groups in the ledger, and which of them are triaged.

use crate::ledger::{Failure, Ledger};
use crate::plan::Steering;
use crate::worker::Job;
use lockstep_driver::{Finding, InputError};
use lockstep_triage::{Entry, Shape};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) type Done<T = ()> = Result<T, InputError>;

pub(crate) trait Bucketing {
    fn add(&mut self, ledger: &mut Ledger<'_>, failure: Failure) -> Done;

    /// The next triage. Every program before `settled` has been answered; once no more will be, it
    /// is `None`.
    fn next(&mut self, ledger: &mut Ledger<'_>, settled: Option<u64>) -> Done<Option<Job>>;

    /// Takes the result of a triage, which is missing if the failure did not recur or was fatal.
    fn triaged(
        &mut self,
        ledger: &mut Ledger<'_>,
        finding: &Finding,
        result: Option<(Entry, Shape)>,
    ) -> Done;

    /// For the programs after the first `checked`.
    fn steering(&mut self, _checked: u64) -> Steering {
        Steering::default()
    }

    /// Enters what is still waiting, with no more triage.
    fn close(&mut self, _ledger: &mut Ledger<'_>) -> Done {
        Ok(())
    }
}

/// Groups by what a finding says, which for our own backend names the cause. A group is triaged as
/// soon as it is new, and again at the end if a smaller program has joined it.
#[derive(Default)]
pub(crate) struct ByMessage {
    is_triaging: bool,
    /// By cause: the smallest failure, if that has not been sent to triage.
    waiting: BTreeMap<String, Failure>,
    sent: BTreeSet<String>,
}

impl ByMessage {
    pub fn new(is_triaging: bool) -> ByMessage {
        ByMessage { is_triaging, ..ByMessage::default() }
    }
}

impl Bucketing for ByMessage {
    fn add(&mut self, ledger: &mut Ledger<'_>, failure: Failure) -> Done {
        if ledger.record(&failure)? && self.is_triaging {
            self.waiting.insert(failure.finding.cause(), failure);
        }
        Ok(())
    }

    fn next(&mut self, ledger: &mut Ledger<'_>, settled: Option<u64>) -> Done<Option<Job>> {
        let is_due = |cause: &&String| settled.is_none() || !self.sent.contains(*cause);
        let Some(cause) = self.waiting.keys().find(is_due).cloned() else { return Ok(None) };
        let failure = self.waiting.remove(&cause);
        let name = ledger.groups[&cause].name.clone();
        self.sent.insert(cause);
        Ok(failure.map(|it| it.triage_job(name)))
    }

    fn triaged(
        &mut self,
        ledger: &mut Ledger<'_>,
        finding: &Finding,
        result: Option<(Entry, Shape)>,
    ) -> Done {
        if let Some(group) = ledger.groups.get_mut(&finding.cause()) {
            group.entry = result.map(|(entry, _)| entry);
        }
        Ok(())
    }
}
