//! Judges each step by what it really changed.

use crate::{Cache, Config, Report, Undecided, Verdict};
use lockstep_codegen::{Observer, Step};

/// Validates every step that it observes. It is cheap to make, and serves any number of functions.
pub struct Validator<'a> {
    _solver: (&'a Config, &'a Cache),
    report: Report,
}

impl<'a> Validator<'a> {
    pub fn new(config: &'a Config, cache: &'a Cache) -> Validator<'a> {
        Validator { _solver: (config, cache), report: Report::default() }
    }

    /// Judges one step and leaves the report alone. The verdict depends on no earlier step.
    pub fn validate(&mut self, _step: &Step<'_>) -> Verdict {
        Verdict::Undecided("steps are not modelled yet".into())
    }

    /// The verdicts on the steps observed since the last call.
    pub fn take_report(&mut self) -> Report {
        std::mem::take(&mut self.report)
    }
}

impl Observer for Validator<'_> {
    fn step(&mut self, step: &Step<'_>) {
        let verdict = self.validate(step);
        let report = &mut self.report;
        report.counts.total += 1;
        match verdict {
            Verdict::Proved => report.counts.proved += 1,
            Verdict::Refuted(refutation) => {
                report.counts.refuted += 1;
                report.refutations.push(*refutation);
            }
            Verdict::Undecided(reason) => {
                report.counts.undecided += 1;
                let (function, rule) = (step.function.name.to_string(), step.rule.to_string());
                report.undecided.push(Undecided { function, pass: step.pass, rule, reason });
            }
        }
    }
}
