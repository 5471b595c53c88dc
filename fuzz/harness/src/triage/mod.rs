//! From a failing module to a minimal case, the step or stage to blame, and reports.
//!
//! The reduced file is rewritten each time that it shrinks, so it survives any interruption. The
//! same input, options and seed give the same files.

mod blame;
mod departure;
mod diagnosis;
mod failure;
mod markdown;
mod page;
mod snapshots;

pub use diagnosis::{Blame, Diagnosis, Entry, write_index};

use crate::campaign::replay_command;
use crate::reduce::{Specimen, Test, reduce};
use crate::{
    Case, Finding, FindingKind, InputError, Inputs, Oracles, Report, Solver, write_atomically,
};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Level, Options, Target};
use lockstep_verifier::{Cache, Config};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

/// As many as `verify` tries.
const INPUTS: usize = 32;

type Adjustment = fn(&mut Options);

pub struct Triage<'a> {
    pub rules: &'a RuleSet,
    pub config: &'a Config,
    pub cache: &'a Cache,
    /// Where the reports go. It is made when the first one is.
    pub folder: &'a Path,
    /// Once it is set, the smallest case so far is reported.
    pub stop: &'a AtomicBool,
    /// Gets the number of instructions of each smaller case.
    pub progress: &'a dyn Fn(usize),
}

/// A module that may fail, with all that decides its code and its runs.
#[derive(Clone)]
pub struct Subject {
    pub specimen: Specimen,
    pub target: &'static Target,
    pub options: Options,
    /// For generated arguments.
    pub seed: u64,
}

impl Triage<'_> {
    fn case<'s>(&'s self, subject: &'s Subject) -> Case<'s> {
        let Subject { specimen, target, options, .. } = subject;
        Case {
            run_lines: &specimen.runs,
            ..Case::new(&specimen.module, target, self.rules, options)
        }
    }

    /// Looks for faults, and keeps one finding for each cause. Runs that fail are left out where a
    /// step is wrong, since they tend to follow from it.
    pub fn examine(&self, subject: &Subject, function: Option<&str>) -> Report {
        let case = Case { function, parallel: true, ..self.case(subject) };
        let check = |only, count| {
            let solver = Some(Solver { config: self.config, cache: self.cache, only });
            let inputs = Inputs { seed: subject.seed, count, search: count > 0 };
            Oracles { solver, inputs, progress: &|_| {} }.check(&case)
        };
        // The user's rules are the likeliest to be wrong, and take little time to validate.
        let users = self.rules.rules().iter().filter(|rule| !rule.builtin);
        let users: Vec<String> = users.map(|rule| rule.name.clone()).collect();
        let is_step = |finding: &Finding| finding.kind == FindingKind::UnsoundStep;
        let quick = (!users.is_empty()).then(|| check(Some(&users), 0));
        let quick = quick.filter(|report| report.findings.iter().any(is_step));
        let mut report = quick.unwrap_or_else(|| check(None, INPUTS));
        let (has_wrong_step, mut causes) = (report.findings.iter().any(is_step), BTreeSet::new());
        report.findings.retain(|it| (is_step(it) || !has_wrong_step) && causes.insert(it.cause()));
        report
    }

    /// Reduces and blames a finding of [`Triage::examine`], and writes its files. With no `name`,
    /// they are named for its cause.
    pub fn diagnose(
        &self,
        subject: &Subject,
        finding: &Finding,
        name: Option<&OsStr>,
    ) -> Result<Diagnosis, InputError> {
        std::fs::create_dir_all(self.folder)
            .map_err(|error| InputError::in_file(self.folder.display(), error))?;
        let stem = self.folder.join(name.map_or(finding.file_stem().into(), OsStr::to_owned));
        let path = stem.with_extension("min.ll");
        write_atomically(&path, regression_file(subject, finding, &path).as_bytes())?;
        let small = self.minimize(subject, finding, &path);
        let diagnosis = self.explain(small.as_ref(), subject, finding, &stem);
        write_atomically(&path, diagnosis.regression.as_bytes())?;
        diagnosis.write(&stem)?;
        Ok(diagnosis)
    }

    /// `None` if nothing but a run line's stated result is at odds with the code.
    fn minimize(&self, subject: &Subject, finding: &Finding, path: &Path) -> Option<Subject> {
        let mut small = self.focus(subject, finding)?;
        let fails = |candidate: &Subject| self.recur(candidate, finding).is_some();
        small = self.shrink(small, finding, path, &fails);
        if let Some((run, mismatch)) = self.failing_run(&small, finding) {
            small.specimen.runs = vec![run];
            let fails_both = |it: &Subject| self.recur(it, &mismatch).is_some() && fails(it);
            small = self.shrink(small, finding, path, &fails_both);
        }
        Some(small)
    }

    /// Alternates between the module and the options, since each may free the other.
    fn shrink(
        &self,
        mut subject: Subject,
        finding: &Finding,
        path: &Path,
        fails: &dyn Fn(&Subject) -> bool,
    ) -> Subject {
        simplify_options(&mut subject, fails);
        loop {
            let mut test = Shrinking { triage: self, subject: &subject, finding, path, fails };
            let layout = subject.target.layout();
            subject.specimen = reduce(subject.specimen.clone(), layout, &mut test, self.stop);
            if !simplify_options(&mut subject, fails) {
                return subject;
            }
        }
    }
}

/// The reducer's test: the subject with another specimen still fails.
struct Shrinking<'a> {
    triage: &'a Triage<'a>,
    subject: &'a Subject,
    finding: &'a Finding,
    path: &'a Path,
    fails: &'a dyn Fn(&Subject) -> bool,
}

impl Test for Shrinking<'_> {
    fn choose(&mut self, candidates: &[&Specimen]) -> Option<usize> {
        let with =
            |&specimen: &&Specimen| Subject { specimen: specimen.clone(), ..self.subject.clone() };
        let (index, kept) =
            candidates.iter().map(with).enumerate().find(|(_, it)| (self.fails)(it))?;
        (self.triage.progress)(kept.specimen.instruction_count());
        // If this fails, so will the last write, which reports it.
        _ = write_atomically(self.path, regression_file(&kept, self.finding, self.path).as_bytes());
        Some(index)
    }
}

/// Resets each stress option that the failure does not need, and says whether there was one.
fn simplify_options(subject: &mut Subject, fails: &dyn Fn(&Subject) -> bool) -> bool {
    const RESETS: [Adjustment; 8] = [
        |options| options.disabled_rules.clear(),
        |options| options.shuffle = None,
        |options| options.step_limit = None,
        |options| options.canonicalize = true,
        |options| options.check_fixed_point = false,
        |options| options.branch_range = None,
        |options| options.registers = None,
        |options| options.level = Level::O2,
    ];
    let before = subject.options.clone();
    let mut attempt = |change: &dyn Fn(&mut Options)| {
        let mut candidate = subject.clone();
        change(&mut candidate.options);
        if candidate.options != subject.options && fails(&candidate) {
            *subject = candidate;
        }
    };
    RESETS.iter().for_each(|reset| attempt(reset));
    for rule in &before.disabled_rules {
        attempt(&|options| options.disabled_rules.retain(|other| other != rule));
    }
    subject.options != before
}

/// The replay command names no rule file, so that the case can outlive the wrong rule.
fn regression_file(subject: &Subject, finding: &Finding, path: &Path) -> String {
    let mut specimen = subject.specimen.clone();
    specimen.module.triple = Some(subject.target.triple().into());
    let name = PathBuf::from(path.file_name().unwrap_or_default());
    let replay = replay_command(&name, subject.target, &subject.options, &[], subject.seed);
    let gap = if specimen.runs.is_empty() { "\n" } else { "" };
    let one_line = |text: String| text.replace(char::is_control, " ");
    format!("; {}\n; replay: {}\n{gap}{specimen}", one_line(finding.headline()), one_line(replay))
}
