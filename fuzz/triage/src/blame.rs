//! Names the first wrong step, or else the stage after selection.
//!
//! A step that the validator proved is never blamed for a wrong run, even if the failure comes and
//! goes with it: it has only exposed a later fault.

use crate::bisect::first_bad;
use crate::diagnosis::Diagnosis;
use crate::divergence::{self, Divergence, breaks_frame};
use crate::entry::{Blame, Entry};
use crate::snapshots::{self, Change};
use crate::subject::{Adjustment, Subject, Triage};
use lockstep_codegen::{Step, pass_names};
use lockstep_driver::{Finding, FindingKind};
use lockstep_verifier::{Difference, Refutation, Validator, Verdict};
use std::path::Path;

/// A stage, and options that leave it nothing to get wrong. The latest stage comes first, since
/// a change to an earlier one also changes what the later ones see.
const CURES: [(&str, Adjustment); 3] = [
    ("relax", |options| options.branch_range = None),
    ("delay-slots", |options| options.fill_delay_slots = false),
    ("allocate", |options| options.registers = None),
];

/// A step as it is compared between two compilations.
#[derive(PartialEq)]
struct Recorded {
    pass: &'static str,
    rule: String,
    text: String,
    is_proved: bool,
}

impl Triage<'_> {
    /// `small` is `original` reduced, unless only a run line's statement fails.
    pub(crate) fn explain(
        &self,
        small: Option<&Subject>,
        original: &Subject,
        first: &Finding,
        stem: &Path,
    ) -> Diagnosis {
        let subject = small.unwrap_or(original);
        let mut finding = small.and_then(|it| self.recur(it, first)).unwrap_or(first.clone());
        let run_line = small.and_then(|it| it.reproducer.runs.first()).map(ToString::to_string);
        finding.run_line = run_line.or(finding.run_line);
        let path = |extension| stem.with_extension(extension);
        let entry = Entry {
            finding,
            blame: Blame::new("the run line", "the code agrees with the interpreter"),
            cause: None,
            unreduced: None,
            reduced: path("min.ll").display().to_string(),
            page: path("html").display().to_string(),
            instructions: subject.reproducer.instruction_count(),
            instructions_before: original.reproducer.instruction_count(),
        };
        let mut diagnosis = Diagnosis::new(entry, subject.reproducer.clone());
        match (self.llvm, small) {
            (Some(llvm), Some(small)) => self.blame_llc(llvm, small, &mut diagnosis),
            (Some(_), None) => {}
            (None, _) => self.blame_ours(subject, small.is_some(), &mut diagnosis),
        }
        diagnosis.regression =
            self.regression_file(subject, &diagnosis.entry.finding, &path("min.ll"));
        diagnosis
    }

    fn blame_ours(&self, subject: &Subject, is_reduced: bool, diagnosis: &mut Diagnosis) {
        let (case, Entry { finding, blame, .. }) = (self.case(subject), &mut diagnosis.entry);
        diagnosis.refutation = self.refutation(subject, finding);
        if let Some(refutation) = &diagnosis.refutation {
            *blame = of_refutation(refutation);
            diagnosis.mismatch = self.failing_run(subject, finding).map(|(_, mismatch)| mismatch);
        } else if is_reduced {
            diagnosis.divergence = divergence::find(&case, finding);
            *blame = self.without_refutation(subject, finding, &diagnosis.divergence);
        }
        (diagnosis.passes, diagnosis.code) = snapshots::take(&case, &finding.function);
        let of_step = |it: &Refutation| Change::new(&it.rule, [&it.before, &it.after]);
        let of_pass = || {
            let mut pairs = diagnosis.passes.array_windows();
            let [old, new] = pairs.find(|[_, new]| Some(&new.pass) == finding.pass.as_ref())?;
            Some(Change::new(&new.pass, [&old.lines, &new.lines]))
        };
        diagnosis.changes.extend(diagnosis.refutation.as_ref().map(of_step).or_else(of_pass));
    }

    fn without_refutation(
        &self,
        subject: &Subject,
        finding: &mut Finding,
        divergence: &Option<Divergence>,
    ) -> Blame {
        let pass = finding.pass.clone();
        if let Some(rules) = &finding.rule {
            return Blame::new(format!("rule {rules}"), "the backend's own check names it");
        }
        if let Some(step) = self.bisect(subject, finding) {
            let blame = Blame::new(format!("rule {}", step.rule), "bisecting the steps finds it");
            finding.details += &format!("\nthe failure begins with this step:\n{}", step.text);
            (finding.pass, finding.rule) = (Some(step.pass.into()), Some(step.rule));
            return blame;
        }
        let is_cured = |cure: Adjustment| {
            let mut cured = subject.clone();
            cure(&mut cured.options);
            cured.options != subject.options && self.recur(&cured, finding).is_none()
        };
        let (stage, evidence) = match (&pass, finding.kind) {
            (Some(pass), _) => (&**pass, "the backend's own check names it"),
            (None, FindingKind::Crash) => return Blame::new(&finding.summary, "it crashed there"),
            (None, FindingKind::Abi) if breaks_frame(finding) => {
                ("frame", "it keeps the stack and the saved registers")
            }
            (None, FindingKind::Abi) => ("lower-calls", "it keeps the calling convention"),
            _ => match CURES.into_iter().find(|&(_, cure)| is_cured(cure)) {
                Some((stage, _)) => (stage, "the failure goes when it has less to do"),
                None => (
                    divergence.as_ref().map_or("emit", |it| it.stage),
                    "the trace of the run points to it",
                ),
            },
        };
        let mut blame = Blame::new(format!("stage {stage}"), evidence);
        let open = self.steps(subject).into_iter().filter(|step| !step.is_proved);
        blame.undecided = open.map(|step| step.rule).collect();
        blame.instruction = divergence.as_ref().map(ToString::to_string);
        finding.pass = Some(stage.into());
        blame
    }

    fn steps(&self, subject: &Subject) -> Vec<Recorded> {
        let (case, mut steps) = (self.case(subject), Vec::new());
        let (compiler, mut validator) = (case.compiler(), Validator::new(self.config, self.cache));
        for unit in case.units() {
            let on_step = |step: &Step<'_>| {
                let is_proved = validator.validate(step) == Verdict::Proved;
                let (pass, rule, text) = (step.pass, step.rule.into(), step.to_string());
                steps.push(Recorded { pass, rule, text, is_proved });
            };
            case.compile(&compiler, &unit, &mut lockstep_driver::OnStep(on_step), Ok);
        }
        steps
    }

    /// The optional step with which the failure begins, if that step can be at fault.
    fn bisect(&self, subject: &Subject, finding: &Finding) -> Option<Recorded> {
        let limited = |limit| {
            let mut limited = subject.clone();
            limited.options.step_limit = Some(limit);
            limited
        };
        let fails = |limit| self.recur(&limited(limit), finding).is_some();
        let all = self.steps(subject).len() as u64;
        if fails(0) || !fails(all) {
            return None;
        }
        let bad = first_bad(0, all, fails);
        let before = self.steps(&limited(bad - 1));
        let mut after = self.steps(&limited(bad)).into_iter().enumerate();
        let (_, step) = after.find(|(index, step)| before.get(*index) != Some(step))?;
        // A step can be sound and still leave code that its own pass rejects.
        let pass = finding.pass.as_deref().filter(|&pass| pass_names().any(|known| known == pass));
        (!step.is_proved || pass == Some(step.pass)).then_some(step)
    }
}

fn of_refutation(refutation: &Refutation) -> Blame {
    match refutation.counterexample.difference {
        Difference::Fact => Blame::new(
            "the analysis of known bits",
            "the validator refutes a fact that a step relied on",
        ),
        _ => Blame::new(format!("rule {}", refutation.rule), "the validator refutes its step"),
    }
}
