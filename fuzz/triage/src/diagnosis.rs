//! What triage concluded, as data and as text for a terminal.

use crate::bug_report::BugReport;
use crate::divergence::Divergence;
use crate::entry::Entry;
use crate::reduce::Reproducer;
use crate::snapshots::{Change, Snapshot};
use lockstep_codegen::machine::Instruction;
use lockstep_driver::Finding;
use lockstep_verifier::Refutation;
use std::fmt;

pub struct Diagnosis {
    pub entry: Entry,
    pub reduced: Reproducer,
    /// The text of the reduced file.
    pub(crate) regression: String,
    pub(crate) refutation: Option<Refutation>,
    /// The run on which a refuted step shows.
    pub(crate) mismatch: Option<Finding>,
    pub(crate) divergence: Option<Divergence>,
    /// That of the step to blame, or else those of the suspects.
    pub(crate) changes: Vec<Change>,
    pub(crate) passes: Vec<Snapshot>,
    pub(crate) code: Vec<Instruction>,
    pub(crate) bug_report: Option<BugReport>,
}

impl Diagnosis {
    pub(crate) fn new(entry: Entry, reduced: Reproducer) -> Diagnosis {
        let (regression, refutation, mismatch, divergence, changes, passes, code, bug_report) =
            Default::default();
        Diagnosis {
            entry,
            reduced,
            regression,
            refutation,
            mismatch,
            divergence,
            changes,
            passes,
            code,
            bug_report,
        }
    }

    /// The counterexample or the mismatch, and for a wrong step the run on which it shows.
    pub(crate) fn details(&self) -> String {
        let run = self
            .mismatch
            .as_ref()
            .map(|it| format!("\nit shows in {}:\n{}", it.summary, it.details));
        format!("{}{}", self.entry.finding.details, run.unwrap_or_default())
    }
}

/// Several lines, with no newline after the last.
impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.entry.finding.headline())?;
        let (case, details) = (&self.regression, self.details());
        // A file that was not reduced may be of any size.
        let shown = if self.entry.unreduced.is_some() { 2 } else { usize::MAX };
        let lines = case.lines().skip(1).take(shown).chain([""]).chain(details.lines());
        lines
            .map(|line| format!("  {line}"))
            .try_for_each(|line| write!(f, "\n{}", line.trim_end()))?;
        write!(f, "\n{}", self.entry.outline())
    }
}
