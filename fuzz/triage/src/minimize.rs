//! Shrinks a failing subject's module and options.
//!
//! The reduced file is rewritten each time that it shrinks, so it survives any interruption.

use crate::reduce::{Reproducer, Test, reduce};
use crate::replay::replay_command;
use crate::subject::{Adjustment, Event, Subject, Triage};
use lockstep_codegen::{Level, Options, Target};
use lockstep_driver::files::write_report;
use lockstep_driver::{Finding, InputError};
use std::path::{Path, PathBuf};

/// About as many small functions as llc compiles in the time that it takes to start.
const LLC_CANDIDATES: usize = 32;

impl Triage<'_> {
    /// `None` if nothing but a run line's stated result is at odds with the code.
    pub(crate) fn minimize(
        &self,
        subject: &Subject,
        finding: &Finding,
        path: &Path,
    ) -> Option<Subject> {
        let Some(mut small) = self.focus(&Subject { text: None, ..subject.clone() }, finding)
        else {
            // Only what we print can be reduced.
            let written = subject.clone().with_run_of(finding);
            return Some(written)
                .filter(|it| it.text.is_some() && self.recur(it, finding).is_some());
        };
        small = self.shrink(small, &[finding], path);
        if let Some((run, mismatch)) = self.failing_run(&small, finding) {
            small.reproducer.runs = vec![run];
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
            subject.reproducer = reduce(subject.reproducer.clone(), layout, &mut test, self.stop);
            if !simplify_options(&mut subject, fails) {
                return subject;
            }
        }
    }

    pub(crate) fn save(
        &self,
        subject: &Subject,
        finding: &Finding,
        path: &Path,
    ) -> Result<(), InputError> {
        write_report(path, self.regression_file(subject, finding, path))?;
        (self.progress)(Event::Saved(path, subject.reproducer.instruction_count()));
        Ok(())
    }

    /// The replay command names no rule file, so that the case can outlive the wrong rule.
    pub(crate) fn regression_file(
        &self,
        subject: &Subject,
        finding: &Finding,
        path: &Path,
    ) -> String {
        let mut reproducer = subject.reproducer.clone();
        let is_ours = |triple: &String| {
            Target::named(triple).is_some_and(|it| it.name() == subject.target.name())
        };
        let triple =
            reproducer.module.triple.take().filter(|it| self.llvm.is_some() && is_ours(it));
        reproducer.module.triple = triple.or(Some(subject.target.triple().into()));
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        let replay =
            replay_command(&name, subject.target, &subject.options, &[], self.llvm, subject.seed);
        let gap = if reproducer.runs.is_empty() { "\n" } else { "" };
        let one_line = |text: String| text.replace(char::is_control, " ");
        let body = match &subject.text {
            Some(text) => {
                String::from_iter(reproducer.runs.iter().map(|run| format!("{run}\n"))) + text
            }
            None => reproducer.to_string(),
        };
        format!("; {}\n; replay: {}\n{gap}{body}", one_line(finding.headline()), one_line(replay))
    }
}

/// The reducer's test: the subject with another reproducer still fails.
struct Shrinking<'a> {
    triage: &'a Triage<'a>,
    subject: &'a Subject,
    findings: &'a [&'a Finding],
    path: &'a Path,
}

impl Test for Shrinking<'_> {
    fn batch_size(&self) -> usize {
        if self.triage.llvm.is_some() { LLC_CANDIDATES } else { 1 }
    }

    fn choose(&mut self, candidates: &[&Reproducer]) -> Option<usize> {
        let Subject { target, options, seed, .. } = self.subject;
        let with = |&it: &&Reproducer| Subject {
            reproducer: it.clone(),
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
