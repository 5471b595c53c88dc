//! Puts the links of each function's proof together: its steps, the changes that are no steps, and
//! its bytes.

use crate::{Case, Finding, FindingKind, Gap, GapKind, Progress, Report, Solver, panics};
use lockstep_codegen::{Code, Observer, Step, Translation};
use lockstep_ir::llvm::FuncId;
use lockstep_ir::mir::{Archived, Function};
use lockstep_platform::{LoadError, Toolchain};
use lockstep_verifier::{Attempt, Bytes, Counts, Links, Validator, Verdict};

/// Shows the one compilation of a function to everything that proves a part of it.
pub(crate) struct Provers<'a> {
    pub validator: Validator<'a>,
    pub links: Option<Links<'a>>,
    /// The only rules whose steps are to be validated.
    pub only: Option<&'a [String]>,
    pub validates_translation: bool,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// A function whose bytes are yet to be proved.
pub(crate) struct Chain {
    pub source: FuncId,
    pub selected: Archived,
    pub links: [Attempt; 2],
}

impl Observer for Provers<'_> {
    fn wants_links(&self) -> bool {
        self.links.is_some()
    }

    fn translated(&mut self, translation: &Translation<'_>) {
        if self.validates_translation {
            self.validator.translated(translation);
        }
        self.links.iter_mut().for_each(|it| it.translated(translation));
    }

    fn step(&mut self, step: &Step<'_>) {
        if self.only.is_none_or(|rules| rules.iter().any(|rule| rule == step.rule)) {
            self.validator.step(step);
            (self.progress)(Progress::Step);
        }
    }

    fn pass_finished(&mut self, pass: &'static str, function: &Function) {
        self.links.iter_mut().for_each(|it| it.pass_finished(pass, function));
    }

    fn forgot_poison(&mut self, before: &Function, after: &Function) {
        self.links.iter_mut().for_each(|it| it.forgot_poison(before, after));
    }
}

/// Gives a report on each function. `steps` are the verdicts on its steps, which have been reported.
pub(crate) fn prove(
    case: &Case<'_>,
    solver: Solver<'_>,
    object: Option<(&lockstep_ir::llvm::Module, &[u8])>,
    codes: &[Code],
    functions: &[(&Chain, &Code, Counts)],
) -> Vec<Report> {
    let read = |(module, bytes)| {
        panics::catch(|| {
            let mut bytes = Bytes::new(module, case.target.isa(), bytes, Toolchain::default())?;
            admit_helpers(case, solver, codes, &mut bytes);
            Ok(bytes)
        })
    };
    let bytes = object.filter(|_| !functions.is_empty()).map(read);
    let size = |(chain, ..): &(&Chain, &Code, Counts)| case.size(Some(chain.source));
    case.map_by_size(functions, size, |&(chain, code, steps)| {
        let prove = |bytes: &Bytes<'_>| {
            panics::catch(|| {
                bytes.refines(
                    chain.source,
                    &chain.selected.restore(),
                    &code.hints,
                    solver.config,
                    solver.cache,
                )
            })
        };
        let last = match &bytes {
            None => Ok(Ok(Verdict::open("no object was made"))),
            Some(Ok(Ok(bytes))) => prove(bytes),
            // Our own backend must not make an object that a linker would refuse.
            Some(Ok(Err(error @ LoadError::Invalid(_)))) => Err(error.to_string()),
            Some(Ok(Err(error))) => Ok(Ok(Verdict::open(error.to_string()))),
            Some(Err(panic)) => Err(panic.clone()),
        };
        let mut report =
            of_verdicts(case, &code.name, chain.links.iter().chain(last.as_ref().ok()));
        report.findings.extend(
            last.err().map(|it| Finding::new(FindingKind::Crash, &code.name, case.target, &it)),
        );
        let is_refuted = steps.refuted > 0 || report.code.refuted > 0;
        let is_proved =
            steps.proved == steps.total && report.code.proved > 0 && report.findings.is_empty();
        Report { code: one(is_proved, is_refuted), ..report }
    })
}

/// A function that calls a helper which is not proved has a gap.
fn admit_helpers(
    case: &Case<'_>,
    Solver { config, cache, .. }: Solver<'_>,
    codes: &[Code],
    bytes: &mut Bytes<'_>,
) {
    let provers = || Provers {
        validator: Validator::new(config, cache),
        links: Some(Links::new(case.module, config, cache)),
        only: None,
        validates_translation: false,
        progress: &|_| {},
    };
    for (helper, mut provers) in case.compiler().helpers(codes, provers).unwrap_or_default() {
        let steps = provers.validator.take_report().counts;
        if steps.proved == steps.total && provers.links.is_some_and(|it| it.poison_is_forgotten()) {
            _ = bytes.admit(&helper, config, cache);
        }
    }
}

fn one(is_proved: bool, is_refuted: bool) -> Counts {
    Counts {
        total: 1,
        proved: is_proved.into(),
        refuted: is_refuted.into(),
        undecided: (!is_proved && !is_refuted).into(),
    }
}

/// The report on a function whose code is proved if all of these are.
pub(crate) fn of_verdicts<'v>(
    case: &Case<'_>,
    name: &str,
    verdicts: impl Iterator<Item = &'v Attempt>,
) -> Report {
    let mut report = Report::default();
    let gap = |kind, reason: &dyn std::fmt::Display| {
        Gap::new(kind, name, case.target, format!("its machine code: {reason}"))
    };
    for verdict in verdicts {
        match verdict {
            Ok(Verdict::Proved) => {}
            Ok(Verdict::Refuted(refutation)) => {
                report.findings.push(Finding::of_wrong_code(refutation, case.target))
            }
            // What stops one link would stop those after it, if they did not fail for it first.
            _ if report.gaps.iter().any(|it| it.kind == GapKind::Unmodelled) => {}
            Ok(Verdict::Undecided(reason)) => report.gaps.push(gap(GapKind::Undecided, reason)),
            Err(unmodelled) => report.gaps.push(gap(GapKind::Unmodelled, unmodelled)),
        }
    }
    let is_refuted = !report.findings.is_empty();
    Report { code: one(!is_refuted && report.gaps.is_empty(), is_refuted), ..report }
}
