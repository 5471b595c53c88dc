//! Triages each distinct fault of some subjects in turn.
//!
//! Another thread can read the results at any moment, and finds every fault that was seen so far.

use crate::diagnosis::Diagnosis;
use crate::entry::Entry;
use crate::folder::write_index;
use crate::program::{Lead, Place, Program};
use crate::subject::{Event, Subject, Triage};
use lockstep_driver::{Finding, InputError, Report};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Batch(Mutex<Results>);

/// What triage has shown so far.
#[derive(Default)]
pub struct Results {
    /// With no findings.
    pub report: Report,
    pub entries: Vec<Entry>,
    /// The findings that have no entry yet. The first is being reduced, in its `file`.
    pub waiting: Vec<Finding>,
    /// For a whole program.
    pub place: Option<Place>,
    is_reducing: bool,
}

impl Results {
    /// Indexes the folder, unless nothing was put in it.
    pub fn write_index(&self, folder: &Path) -> Result<(), InputError> {
        let has_files = !self.entries.is_empty() || self.waiting.iter().any(|it| it.file.is_some());
        if has_files { write_index(folder, self.report.functions.coverage()) } else { Ok(()) }
    }

    fn note(&mut self, event: Event<'_>) {
        match event {
            Event::Found(_) if self.is_reducing => {}
            Event::Found(findings) => self.waiting.extend_from_slice(findings),
            Event::Saved(path, _) => self.waiting[0].file = Some(path.display().to_string()),
        }
    }
}

impl Batch {
    /// Holding them stops the work from adding to them.
    pub fn results(&self) -> MutexGuard<'_, Results> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks at `function` alone, if there is one. `show` gets each diagnosis as it becomes an entry.
    pub fn run(
        &self,
        triage: Triage<'_>,
        subjects: &[Subject],
        function: Option<&str>,
        show: impl Fn(&Diagnosis),
    ) -> Result<(), InputError> {
        let progress = &|event: Event<'_>| {
            self.results().note(event);
            (triage.progress)(event);
        };
        let triage = Triage { progress, ..triage };
        let defined =
            |it: &Subject| function.map_or(it.reproducer.module.definitions().count(), |_| 1);
        let (total, mut causes) =
            (subjects.iter().map(defined).sum::<usize>() as u64, BTreeSet::new());
        self.results().report.functions.total = total;
        for subject in subjects {
            let mut found = triage.examine(subject, function);
            let mut findings = std::mem::take(&mut found.findings);
            findings.retain(|it| causes.insert(triage.likely_cause(it)));
            let mut results = self.results();
            results.report += found;
            results.report.functions.total = total;
            drop(results);
            self.diagnose(triage, subject, &findings, &show)?;
        }
        Ok(())
    }

    /// Says whether it got as far as a failure.
    pub fn run_program(
        &self,
        triage: Triage<'_>,
        program: &Program<'_>,
        show: impl Fn(&Diagnosis),
    ) -> Result<bool, InputError> {
        let defined = program.sources.iter().map(|it| it.module.definitions().count() as u64);
        self.results().report.functions.total = defined.sum();
        let placed = |place: &Place, finding: &Finding| {
            let mut results = self.results();
            (results.place, results.waiting) = (Some(place.clone()), vec![finding.clone()]);
        };
        let lead = program.investigate(&triage, &placed)?;
        self.results().report.functions.failed = lead.is_some().into();
        match lead {
            None => return Ok(false),
            Some(Lead::Outside(finding)) => self.results().waiting = vec![*finding],
            Some(Lead::Shown(subject, finding)) => {
                let progress = &|event: Event<'_>| {
                    self.results().note(event);
                    (triage.progress)(event);
                };
                let alone = triage.llvm.map(|it| it.with_options(&[]));
                let triage = Triage { progress, llvm: alone.as_ref(), ..triage };
                self.diagnose(triage, &subject, &[*finding], &show)?
            }
        }
        Ok(true)
    }

    fn diagnose(
        &self,
        triage: Triage<'_>,
        subject: &Subject,
        findings: &[Finding],
        show: &impl Fn(&Diagnosis),
    ) -> Result<(), InputError> {
        let mut results = self.results();
        (results.waiting, results.is_reducing) = (findings.to_vec(), true);
        drop(results);
        for finding in findings {
            let diagnosis = triage.diagnose(subject, finding)?;
            let mut results = self.results();
            show(&diagnosis);
            results.waiting.remove(0);
            results.entries.push(diagnosis.entry);
        }
        self.results().is_reducing = false;
        Ok(())
    }
}
