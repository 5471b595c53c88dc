//! From a failing module to a minimal case, the step or stage to blame, and reports.
//!
//! The reduced file is rewritten each time that it shrinks, so it survives any interruption. The
//! same input, options and seed give the same files.

mod blame;
mod cause;
mod departure;
mod diagnosis;
mod failure;
mod folder;
mod llc;
mod markdown;
mod page;
mod shape;
mod snapshots;

pub use cause::{Accepted, Cause};
pub use diagnosis::{Blame, Diagnosis, Entry};
pub use folder::write_index;
pub(crate) use folder::{Claim, renamed};
pub(crate) use shape::Shape;

use crate::campaign::replay_command;
use crate::files::write_report;
use crate::llc::Llvm;
use crate::reduce::{Specimen, Test, reduce};
use crate::{Case, Finding, FindingKind, InputError, Inputs, Oracles, Progress, Report, Solver};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Level, Options, Target};
use lockstep_verifier::{Cache, Config};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// As many as `verify` tries.
const INPUTS: usize = 32;

/// About as many small functions as llc compiles in the time that it takes to start.
const LLC_CANDIDATES: usize = 32;

type Adjustment = fn(&mut Options);

#[derive(Clone, Copy)]
pub struct Triage<'a> {
    pub rules: &'a RuleSet,
    /// Under test in place of our backend.
    pub llvm: Option<&'a Llvm>,
    pub config: &'a Config,
    pub cache: &'a Cache,
    /// Where the reports go. It is made when the first one is.
    pub folder: &'a Path,
    /// Once it is set, the smallest case so far is reported.
    pub stop: &'a AtomicBool,
    pub progress: &'a (dyn Fn(News<'_>) + Sync),
}

/// What triage has learnt, for whoever must report before it ends.
pub enum News<'a> {
    Found(&'a [Finding]),
    /// This file now holds a case of so many instructions.
    Saved(&'a Path, usize),
}

/// A module that may fail, with all that decides its code and its runs.
#[derive(Clone)]
pub struct Subject {
    pub specimen: Specimen,
    /// What the module was read from, until it is changed. An llc gets this.
    pub text: Option<Arc<str>>,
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
            text: subject.text.as_deref(),
            llvm: self.llvm,
            ..Case::new(&specimen.module, target, self.rules, options)
        }
    }

    /// Looks for faults, and keeps one finding for each cause. Our backend's failing runs are left
    /// out where a step is wrong, since they tend to follow from it.
    pub fn examine(&self, subject: &Subject, function: Option<&str>) -> Report {
        let case = Case { function, parallel: true, ..self.case(subject) };
        let progress = &|progress: Progress<'_>| {
            if let Progress::Found(findings) = progress {
                (self.progress)(News::Found(findings));
            }
        };
        let check = |only, count| {
            let solver = Some(Solver { config: self.config, cache: self.cache, only });
            let inputs = Inputs { seed: subject.seed, count, search: count > 0 };
            Oracles { solver, progress, ..Oracles::emulation(inputs) }.check(&case)
        };
        // The user's rules are the likeliest to be wrong, and take little time to validate.
        let users = self.rules.rules().iter().filter(|rule| !rule.builtin);
        let users: Vec<String> = users.map(|rule| rule.name.clone()).collect();
        let is_step = |finding: &Finding| finding.kind == FindingKind::UnsoundStep;
        let quick = (!users.is_empty() && self.llvm.is_none()).then(|| check(Some(&users), 0));
        let quick = quick.filter(|report| report.findings.iter().any(is_step));
        let mut report = quick.unwrap_or_else(|| check(None, INPUTS));
        let has_wrong_step = self.llvm.is_none() && report.findings.iter().any(is_step);
        let mut causes = BTreeSet::new();
        report
            .findings
            .retain(|it| (is_step(it) || !has_wrong_step) && causes.insert(self.likely_cause(it)));
        report
    }

    /// Equal for findings that are not worth triaging apart. What llc's findings say does not tell
    /// the faults of different functions apart.
    pub fn likely_cause(&self, finding: &Finding) -> String {
        let function = self.llvm.map(|_| &*finding.function).unwrap_or_default();
        format!("{}{function}", finding.cause())
    }

    /// The finding to diagnose for one that a campaign made, if the subject fails by itself too.
    pub(crate) fn confirm(&self, subject: &Subject, finding: &Finding) -> Option<Finding> {
        // A hang has been seen in the function alone, and is slow to see again.
        let again = self.llvm.and_then(|_| match finding.kind {
            FindingKind::Hang if finding.run_line.is_none() => Some(finding.clone()),
            _ => self.recur(subject, finding),
        });
        again.or_else(|| self.examine(subject, None).findings.into_iter().next())
    }

    /// Reduces and blames a finding of [`Triage::examine`], and writes its files, which are named
    /// for its cause.
    pub fn diagnose(&self, subject: &Subject, finding: &Finding) -> Result<Diagnosis, InputError> {
        let claim = Claim::new(self.folder, &finding.file_stem_for(&self.likely_cause(finding)))?;
        let claimed = claim.name();
        let mut diagnosis = self.diagnose_as(subject, finding, &claimed)?;
        let name = claim.settle();
        diagnosis.regression = diagnosis.regression.replace(&claimed, &name);
        diagnosis.entry.rename(&name);
        Ok(diagnosis)
    }

    /// As [`Triage::diagnose`], under a name that has been claimed.
    pub(crate) fn diagnose_as(
        &self,
        subject: &Subject,
        finding: &Finding,
        name: &str,
    ) -> Result<Diagnosis, InputError> {
        let stem = self.folder.join(name);
        let path = stem.with_extension("min.ll");
        self.save(subject, finding, &path)?;
        let hasty = self.llvm.map(|llvm| llvm.for_triage_of(finding.kind));
        let small = Triage { llvm: hasty.as_ref(), ..*self }.minimize(subject, finding, &path);
        // A step that was undecided may be refuted once the case is small.
        let again = small
            .as_ref()
            .filter(|_| self.llvm.is_none() && finding.kind == FindingKind::Miscompile);
        let mut findings = again.into_iter().flat_map(|it| self.examine(it, None).findings);
        let step = findings.find(|it| it.kind == FindingKind::UnsoundStep);
        let diagnosis =
            self.explain(small.as_ref(), subject, step.as_ref().unwrap_or(finding), &stem);
        write_report(&path, &diagnosis.regression)?;
        diagnosis.write(&stem)?;
        Ok(diagnosis)
    }

    /// `None` if nothing but a run line's stated result is at odds with the code.
    fn minimize(&self, subject: &Subject, finding: &Finding, path: &Path) -> Option<Subject> {
        let Some(mut small) = self.focus(&Subject { text: None, ..subject.clone() }, finding)
        else {
            // Only what we print can be reduced.
            let written = subject.clone().with_run_of(finding);
            return Some(written)
                .filter(|it| it.text.is_some() && self.recur(it, finding).is_some());
        };
        small = self.shrink(small, &[finding], path);
        if let Some((run, mismatch)) = self.failing_run(&small, finding) {
            small.specimen.runs = vec![run];
            small = self.shrink(small, &[finding, &mismatch], path);
        }
        Some(small)
    }

    /// Alternates between the module and the options, since each may free the other. All the
    /// findings must recur, and the first is the one that is reported.
    fn shrink(&self, mut subject: Subject, findings: &[&Finding], path: &Path) -> Subject {
        let fails =
            &|it: &Subject| self.first_failing(std::slice::from_ref(it), findings).is_some();
        simplify_options(&mut subject, fails);
        loop {
            let mut test = Shrinking { triage: self, subject: &subject, findings, path };
            let layout = subject.target.layout();
            subject.specimen = reduce(subject.specimen.clone(), layout, &mut test, self.stop);
            if !simplify_options(&mut subject, fails) {
                return subject;
            }
        }
    }

    fn save(&self, subject: &Subject, finding: &Finding, path: &Path) -> Result<(), InputError> {
        write_report(path, &self.regression_file(subject, finding, path))?;
        (self.progress)(News::Saved(path, subject.specimen.instruction_count()));
        Ok(())
    }

    /// The replay command names no rule file, so that the case can outlive the wrong rule.
    fn regression_file(&self, subject: &Subject, finding: &Finding, path: &Path) -> String {
        let mut specimen = subject.specimen.clone();
        let is_ours = |triple: &String| {
            Target::named(triple).is_some_and(|it| it.name() == subject.target.name())
        };
        let triple = specimen.module.triple.take().filter(|it| self.llvm.is_some() && is_ours(it));
        specimen.module.triple = triple.or(Some(subject.target.triple().into()));
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        let replay =
            replay_command(&name, subject.target, &subject.options, &[], self.llvm, subject.seed);
        let gap = if specimen.runs.is_empty() { "\n" } else { "" };
        let one_line = |text: String| text.replace(char::is_control, " ");
        let body = match &subject.text {
            Some(text) => {
                String::from_iter(specimen.runs.iter().map(|run| format!("{run}\n"))) + text
            }
            None => specimen.to_string(),
        };
        format!("; {}\n; replay: {}\n{gap}{body}", one_line(finding.headline()), one_line(replay))
    }
}

/// The reducer's test: the subject with another specimen still fails.
struct Shrinking<'a> {
    triage: &'a Triage<'a>,
    subject: &'a Subject,
    findings: &'a [&'a Finding],
    path: &'a Path,
}

impl Test for Shrinking<'_> {
    fn appetite(&self) -> usize {
        if self.triage.llvm.is_some() { LLC_CANDIDATES } else { 1 }
    }

    fn choose(&mut self, candidates: &[&Specimen]) -> Option<usize> {
        let Subject { target, options, seed, .. } = self.subject;
        let with = |&it: &&Specimen| Subject {
            specimen: it.clone(),
            text: None,
            target,
            options: options.clone(),
            seed: *seed,
        };
        let subjects = Vec::from_iter(candidates.iter().map(with));
        let index = self.triage.first_failing(&subjects, self.findings)?;
        // If this fails, so will the last write, which reports it.
        _ = self.triage.save(&subjects[index], self.findings[0], self.path);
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
