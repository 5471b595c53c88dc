//! Whether a subject still fails for the cause of a finding, asked in the cheapest way for its kind.

use crate::subject::{INPUTS, Subject, Triage};
use lockstep_codegen::{Passes, Step};
use lockstep_driver::llc::Llvm;
use lockstep_driver::{
    Case, Finding, FindingKind, Format, Inputs, Oracles, Report, Solver, bare_line,
};
use lockstep_ir::Bits;
use lockstep_ir::llvm::{self, Linkage, RunLine};
use lockstep_verifier::{Refutation, Validator, Verdict};

/// How hard to look for arguments on which a wrong step shows.
const SEARCHED_INPUTS: usize = 256;

impl Subject {
    /// With no run but the one that shows the finding.
    pub fn with_run_of(mut self, finding: &Finding) -> Subject {
        self.reproducer.runs = failing_line(&self, finding).into_iter().collect();
        self
    }
}

impl Triage<'_> {
    /// The subject with only what the finding concerns, if that still fails.
    pub(crate) fn focus(&self, subject: &Subject, finding: &Finding) -> Option<Subject> {
        let whole = subject.clone().with_run_of(finding);
        let mut alone = whole.clone();
        for function in alone.reproducer.module.functions.values_mut() {
            if *function.symbol.name != finding.function && function.body.take().is_some() {
                function.symbol.linkage = Linkage::External;
            }
        }
        // A reference must not change when its callees go.
        let alone = Some(alone).filter(|_| finding.run_line.is_none());
        alone.into_iter().chain([whole]).find(|it| self.recur(it, finding).is_some())
    }

    /// The first of the subjects in which all the findings recur.
    pub(crate) fn first_failing(
        &self,
        subjects: &[Subject],
        findings: &[&Finding],
    ) -> Option<usize> {
        if let (Some(llvm), [finding]) = (self.llvm, findings) {
            return self.first_failing_llc(llvm, subjects, finding);
        }
        subjects
            .iter()
            .position(|it| findings.iter().all(|finding| self.recur(it, finding).is_some()))
    }

    /// Each subject that stops llc costs a process or a time limit. So where that is the failure,
    /// those after the first are tried only if it stopped for another cause.
    fn first_failing_llc(
        &self,
        llvm: &Llvm,
        subjects: &[Subject],
        finding: &Finding,
    ) -> Option<usize> {
        let is_stop = finding.run_line.is_none() && finding.kind != FindingKind::UnsoundStep;
        let llvm = Llvm { fails_fast: is_stop && llvm.baseline.is_none(), ..llvm.clone() };
        let (triage, mut start) = (Triage { llvm: Some(&llvm), ..*self }, 0);
        while start < subjects.len() {
            let reports = triage.recheck(&subjects[start..], finding);
            let stop = reports.iter().position(|it| llvm.fails_fast && !it.findings.is_empty());
            if let Some(index) =
                reports.into_iter().position(|it| recurrence(it, finding).is_some())
            {
                return Some(start + index);
            }
            start += stop? + 1;
        }
        None
    }

    /// The finding as it is for `subject`, if that fails for the same cause.
    pub(crate) fn recur(&self, subject: &Subject, finding: &Finding) -> Option<Finding> {
        if self.llvm.is_none() && finding.kind == FindingKind::UnsoundStep {
            return Some(Finding::of_refutation(
                &self.refutation(subject, finding)?,
                subject.target,
            ));
        }
        recurrence(self.recheck(std::slice::from_ref(subject), finding).remove(0), finding)
    }

    /// Puts the subjects before the oracle that made the finding, and no other.
    pub(crate) fn recheck(&self, subjects: &[Subject], finding: &Finding) -> Vec<Report> {
        // The machine code is held to the interpreter, whatever a line states.
        let unstated = |run: &RunLine| RunLine { expected: None, ..run.clone() };
        let runs = subjects.iter().map(|it| it.reproducer.runs.iter().map(unstated).collect());
        let runs: Vec<Vec<RunLine>> = runs.collect();
        let cases =
            subjects.iter().zip(&runs).map(|(it, run_lines)| Case { run_lines, ..self.case(it) });
        let (passes, mut oracles) =
            (Vec::from_iter(finding.pass.clone()), Oracles::emulation(Inputs::NONE));
        if finding.kind == FindingKind::UnsoundStep {
            oracles.solver =
                Some(Solver { config: self.config, cache: self.cache, only: Some(&passes) });
        } else if finding.run_line.is_none() && finding.function.is_empty() {
            oracles.inputs.count = INPUTS;
        } else if finding.run_line.is_none() && self.llvm.is_none() {
            return cases.map(|case| case.emit(Format::Object, false).report).collect();
        }
        oracles.check_all(&Vec::from_iter(cases))
    }

    /// The first step of the finding's rule that is wrong in the same way.
    pub(crate) fn refutation(&self, subject: &Subject, finding: &Finding) -> Option<Refutation> {
        let (pass, rule) = finding.pass.as_deref().zip(finding.rule.as_deref())?;
        let case = Case { passes: Passes::Until(pass), ..self.case(subject) };
        let (compiler, mut validator) = (case.compiler(), Validator::new(self.config, self.cache));
        case.units().iter().find_map(|unit| {
            let mut found = None;
            let on_step = |step: &Step<'_>| {
                if found.is_none()
                    && step.rule == rule
                    && let Verdict::Refuted(wrong) = validator.validate(step)
                    && wrong.counterexample.difference.to_string() == finding.summary
                {
                    found = Some(*wrong);
                }
            };
            case.compile(&compiler, unit, &mut lockstep_driver::OnStep(on_step), Ok);
            found
        })
    }

    /// A call on which a wrong step gives wrong machine code, with that finding. Many wrong steps
    /// have none, such as those that only add poison.
    pub(crate) fn failing_run(
        &self,
        subject: &Subject,
        step: &Finding,
    ) -> Option<(RunLine, Finding)> {
        let mut probe = subject.clone();
        probe.reproducer.runs = guesses(subject, &self.refutation(subject, step)?);
        let inputs = Inputs { seed: subject.seed, count: SEARCHED_INPUTS, search: false };
        let findings = Oracles::emulation(inputs).check(&self.case(&probe)).findings;
        findings.into_iter().find_map(|it| Some((failing_line(subject, &it)?, it)))
    }
}

/// A wrong value may show in a result as well as in memory, and is the same fault.
fn recurrence(report: Report, finding: &Finding) -> Option<Finding> {
    report.findings.into_iter().find(|found| {
        found.kind == finding.kind
            && (found.kind == FindingKind::Miscompile || found.cause() == finding.cause())
    })
}

pub(crate) fn failing_line(subject: &Subject, finding: &Finding) -> Option<RunLine> {
    llvm::run_lines(finding.run_line.as_ref()?, &subject.reproducer.module).ok()?.pop()
}

/// In a reduced function, the inputs of the wrong step are often the arguments, in some order.
fn guesses(subject: &Subject, refutation: &Refutation) -> Vec<RunLine> {
    let module = &subject.reproducer.module;
    let Some(id) = module.function_named(&refutation.function) else { return Vec::new() };
    let inputs = refutation.counterexample.inputs.iter();
    let mut values: Vec<Bits> =
        inputs.filter_map(|it| Bits::parse(lockstep_ir::MAX_WIDTH, &it.value)).collect();
    let (params, count) = (&module.functions[id].signature.params, values.len());
    let guess = |_| {
        values.rotate_left(1);
        let widths = params.iter().map(|param| param.ty.int_width());
        let arguments =
            widths.zip(values.iter().cycle()).map(|(width, it)| Some(it.resize(width?)));
        Some(bare_line(&refutation.function, arguments.collect::<Option<_>>()?))
    };
    (0..count).filter_map(guess).collect()
}
