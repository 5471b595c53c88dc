//! Checks generated programs. Every engine that fuzzes calls this.

use crate::generator::Program;
use lockstep_codegen::rules::RuleSet;
use lockstep_driver::llc::Llvm;
use lockstep_driver::{Case, Inputs, Oracles, Progress, Report, Solver};
use lockstep_verifier::{Cache, Config};
use std::sync::Arc;

const INPUTS: usize = 8;
/// A rule that is wrong on one value in a hundred shows only on many inputs, and those are cheaper
/// than another program that fires it.
const INPUTS_FOR_USERS_RULES: usize = 128;
/// The cache starts afresh after this many validated programs, to keep memory flat.
const CACHED_PROGRAMS: usize = 5000;

/// Which steps go to the solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Validation<'a> {
    None,
    Rules(&'a [String]),
    All,
}

/// One oracle, to measure it apart from the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oracle {
    /// Every step of every program.
    Steps,
    Runs,
}

pub struct Fuzzer<'a> {
    pub only: Option<Oracle>,
    rules: &'a RuleSet,
    pub(crate) config: Config,
    pub(crate) cache: Arc<Cache>,
    /// Why proofs could not be kept.
    pub(crate) failure: Option<std::io::Error>,
    validated: usize,
}

impl<'a> Fuzzer<'a> {
    pub fn new(rules: &'a RuleSet, config: Config, cache: Arc<Cache>) -> Fuzzer<'a> {
        Fuzzer { only: None, rules, config, cache, failure: None, validated: 0 }
    }

    /// What becomes of `validation` when one oracle is used alone.
    pub(crate) fn allowed<'v>(&self, validation: Validation<'v>) -> Validation<'v> {
        match self.only {
            Some(Oracle::Runs) => Validation::None,
            Some(Oracle::Steps) => Validation::All,
            None => validation,
        }
    }

    /// A report for each program. Those that share an llc process draw their inputs from one seed.
    pub(crate) fn check(
        &mut self,
        programs: &[Program],
        llvm: Option<&Llvm>,
        validation: Validation<'_>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Vec<Report> {
        let only = match validation {
            Validation::None => None,
            Validation::Rules(rules) => Some(Some(rules)),
            Validation::All => Some(None),
        };
        self.validated += only.map_or(0, |_| programs.len());
        if self.validated > CACHED_PROGRAMS {
            self.save();
            (self.cache, self.validated) = (Arc::default(), 0);
        }
        let solver = only.map(|only| Solver { config: &self.config, cache: &self.cache, only });
        let count = if self.only == Some(Oracle::Steps) { 0 } else { INPUTS };
        let inputs = Inputs { count, ..Inputs::NONE };
        let cases = programs.iter().map(|Program { module, target, options, input_seed }| Case {
            llvm,
            input_seed: Some(*input_seed),
            ..Case::new(module, target, self.rules, options)
        });
        let cases = Vec::from_iter(cases);
        let proves_code = llvm.is_some() && validation == Validation::All && self.only.is_none();
        let oracles = Oracles { solver, proves_code, progress, ..Oracles::emulation(inputs) };
        let mut reports = oracles.check_all(&cases);
        let inputs = Inputs { count: INPUTS_FOR_USERS_RULES, ..inputs };
        for (case, report) in cases.iter().zip(&mut reports) {
            if count > 0 && report.findings.is_empty() && self.fired_users_rule(report) {
                let case = Case { input_seed: case.input_seed.map(|seed| !seed), ..*case };
                let Report { findings, runs, .. } =
                    Oracles { solver: None, inputs, ..oracles }.check(&case);
                *report += Report { findings, runs, ..Report::default() };
            }
        }
        reports
    }

    fn fired_users_rule(&self, report: &Report) -> bool {
        let rules = self.rules.rules();
        let first = self.rules.step_names().len() - rules.len();
        report.firings.range(first..).any(|(step, _)| !rules[step - first].builtin)
    }

    pub(crate) fn save(&mut self) {
        self.failure = self.failure.take().or(self.cache.save().err());
    }
}
