//! What a campaign has checked, and what that lets it claim.

use crate::fuzzer::Oracle;
use crate::ledger::Group;
use crate::worker::Tally;
use lockstep_driver::Report;
use std::time::Duration;

#[derive(Clone, Default)]
pub struct Summary {
    pub tally: Tally,
    /// Until the last program was checked.
    pub elapsed: Duration,
    /// Totals and firings; the findings are in the groups.
    pub report: Report,
    /// How many shapes of known faults the programs keep clear of.
    pub avoided: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    /// So many findings are not accepted.
    Failed(usize),
    /// Under half of the steps were decided, in a campaign that only validates.
    FewStepsDecided,
    /// Under half of the programs had a run compared, in any other.
    FewProgramsCompared,
    NoStepDecided,
    /// Every finding is accepted, or shared with the baseline.
    NoNewFault,
    NoFault,
}

impl Summary {
    pub fn programs_per_second(&self) -> f64 {
        self.tally.programs as f64 / self.elapsed.as_secs_f64().max(1e-3)
    }

    /// `only` is the oracle that was used alone.
    pub fn conclusion(&self, groups: &[Group], only: Option<Oracle>) -> Conclusion {
        let steps = self.report.steps;
        let (done, all, too_few) = match only {
            Some(Oracle::Steps) => {
                (steps.total - steps.undecided, steps.total, Conclusion::FewStepsDecided)
            }
            _ => (self.tally.compared, self.tally.programs, Conclusion::FewProgramsCompared),
        };
        match groups.iter().filter(|it| !it.is_accepted).count() {
            0 if done == 0 || 2 * done < all => too_few,
            0 if steps.total > 0 && steps.undecided == steps.total => Conclusion::NoStepDecided,
            0 if !groups.is_empty() || self.report.baseline.shared > 0 => Conclusion::NoNewFault,
            0 => Conclusion::NoFault,
            count => Conclusion::Failed(count),
        }
    }
}
