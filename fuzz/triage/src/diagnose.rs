//! Triage from end to end: looks for faults, and reduces, blames and reports each.

use crate::diagnosis::Diagnosis;
use crate::folder::{Claim, write_diagnosis};
use crate::subject::{Event, INPUTS, Subject, Triage};
use lockstep_driver::files::write_report;
use lockstep_driver::{
    Case, Finding, FindingKind, InputError, Inputs, Oracles, Progress, Report, Solver,
};
use std::collections::BTreeSet;

impl Triage<'_> {
    /// Looks for faults, and keeps one finding for each cause. Our backend's failing runs are left
    /// out where a step is wrong, since they tend to follow from it.
    pub fn examine(&self, subject: &Subject, function: Option<&str>) -> Report {
        let case = Case { function, parallel: true, ..self.case(subject) };
        let progress = &|progress: Progress<'_>| {
            if let Progress::Found(findings) = progress {
                (self.progress)(Event::Found(findings));
            }
        };
        let check = |only, count, proves_code| {
            let solver = Some(Solver { config: self.config, cache: self.cache, only });
            let inputs = Inputs { seed: subject.seed, count, search: count > 0 };
            Oracles { solver, proves_code, progress, ..Oracles::emulation(inputs) }.check(&case)
        };
        // The user's rules are the likeliest to be wrong, and take little time to validate.
        let users = self.rules.rules().iter().filter(|rule| !rule.builtin);
        let users: Vec<String> = users.map(|rule| rule.name.clone()).collect();
        let is_step = |finding: &Finding| finding.kind == FindingKind::UnsoundStep;
        let quick =
            (!users.is_empty() && self.llvm.is_none()).then(|| check(Some(&users), 0, false));
        let quick = quick.filter(|report| report.findings.iter().any(is_step));
        let mut report = quick.unwrap_or_else(|| check(None, INPUTS, false));
        // Proving an llc's object takes long, and is needed only if nothing else has found a fault.
        if self.llvm.is_some() && report.findings.is_empty() {
            report = check(None, INPUTS, true);
        }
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
    pub fn confirm(&self, subject: &Subject, finding: &Finding) -> Option<Finding> {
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
    pub fn diagnose_as(
        &self,
        subject: &Subject,
        finding: &Finding,
        name: &str,
    ) -> Result<Diagnosis, InputError> {
        let stem = self.folder.join(name);
        let path = stem.with_extension("min.ll");
        self.save(subject, finding, &path)?;
        let limited = self.llvm.map(|llvm| llvm.for_triage_of(finding.kind));
        let small = Triage { llvm: limited.as_ref(), ..*self }.minimize(subject, finding, &path);
        // A step that was undecided may be refuted once the case is small.
        let again = small
            .as_ref()
            .filter(|_| self.llvm.is_none() && finding.kind == FindingKind::Miscompile);
        let mut findings = again.into_iter().flat_map(|it| self.examine(it, None).findings);
        let step = findings.find(|it| it.kind == FindingKind::UnsoundStep);
        let diagnosis =
            self.explain(small.as_ref(), subject, step.as_ref().unwrap_or(finding), &stem);
        write_report(&path, &diagnosis.regression)?;
        write_diagnosis(&diagnosis, &stem)?;
        Ok(diagnosis)
    }
}
