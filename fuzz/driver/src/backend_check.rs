//! The oracles applied to our own backend: its steps go to the validator, its object to the emulator.

use crate::case::Unit;
use crate::code_proofs::{self, Chain, Provers};
use crate::report::Evidence;
use crate::{Case, Finding, Gap, GapKind, Oracles, Progress, Report, panics, runs};
use lockstep_codegen::{Code, Compiler, NoObserver, Passes, Target};
use lockstep_emulator::Run;
use lockstep_ir::Bits;
use lockstep_ir::llvm::FuncId;
use lockstep_ir::mir::{Archived, Function};
use lockstep_verifier::{Attempt, Links, Validator};
use rustc_hash::{FxHashMap, FxHashSet};

/// What a stage made of one function, unless the report says why not.
type Made<T> = (Option<T>, Report);
/// A selected function, with the verdicts on its links if its code is to be proved.
type Selected = (Function, Option<[Attempt; 2]>);
type Encoded = (Code, Option<Chain>);

struct Built<'a> {
    report: Report,
    /// The functions that are in the object.
    units: Vec<Unit<'a>>,
    object: Option<Vec<u8>>,
    /// For each selected function, before any run.
    evidence: Vec<(Unit<'a>, Evidence)>,
    /// Those that are proved to their bytes.
    proved: FxHashSet<FuncId>,
}

impl Oracles<'_> {
    pub(crate) fn check_ours(&self, case: &Case<'_>) -> Report {
        self.run_built(case, self.build(case))
    }

    /// Takes all cases through one stage before the next, a target at a time. The code of one stage
    /// fits the processor's caches, and that of all stages does not.
    pub(crate) fn check_in_stages(&self, cases: &[Case<'_>]) -> Vec<Report> {
        let prepared = cases.iter().enumerate().map(|(at, it)| (at, it, it.compiler(), it.units()));
        let mut jobs = Vec::from_iter(prepared);
        jobs.sort_by_key(|(_, case, ..)| (case.target.name(), case.options.level as u8));
        let selected = Vec::from_iter(jobs.iter().map(|(_, case, compiler, units)| {
            Vec::from_iter(units.iter().map(|unit| self.select(case, compiler, unit)))
        }));
        let encoded =
            Vec::from_iter(jobs.iter().zip(selected).map(|((_, case, compiler, units), all)| {
                Vec::from_iter(
                    units.iter().zip(all).map(|(unit, it)| encode(case, compiler, unit, it)),
                )
            }));
        let built = Vec::from_iter(
            jobs.iter()
                .zip(encoded)
                .map(|((_, case, compiler, units), all)| self.link(case, compiler, units, all)),
        );
        let mut reports = vec![Report::default(); cases.len()];
        for ((index, case, ..), built) in jobs.iter().zip(built) {
            reports[*index] = self.run_built(case, built);
        }
        reports
    }

    fn run_built(
        &self,
        case: &Case<'_>,
        Built { mut report, mut units, object, evidence, proved }: Built<'_>,
    ) -> Report {
        units.retain(|unit| unit.selected);
        for unit in &mut units {
            unit.is_proved = unit.reference.is_some_and(|id| proved.contains(&id));
        }
        let object = object.filter(|_| self.makes_runs);
        let runs =
            object.map(|object| self.run_or_recall(case, &object, &units)).unwrap_or_default();
        let by_function =
            FxHashMap::from_iter(runs.iter().filter_map(|(id, it)| Some(((*id)?, it))));
        for (unit, mut evidence) in evidence {
            unit.reference.and_then(|id| by_function.get(&id)).inspect(|it| evidence.add_runs(it));
            report.count(unit.name, case.target, evidence);
        }
        let compared = by_function.iter().filter(|it| it.1.functions.compared > 0);
        let compared =
            FxHashSet::from_iter(compared.map(|it| &*case.module.functions[*it.0].symbol.name));
        for gap in report
            .gaps
            .iter_mut()
            .filter(|it| it.kind == GapKind::Unmodelled && compared.contains(&*it.function))
        {
            gap.kind = GapKind::OnlyTested;
        }
        let named = FxHashSet::from_iter(case.run_lines.iter().map(|it| &*it.function));
        for (id, mut part) in runs {
            // A function that is proved needs no run, unless a run line asks for one.
            if id.is_some_and(|id| proved.contains(&id)) {
                part.gaps.retain(|it| named.contains(&*it.function));
            }
            report += part;
        }
        report
    }

    pub(crate) fn call_ours(
        &self,
        case: &Case<'_>,
        function: FuncId,
        arguments: &[Bits],
    ) -> (Report, Option<Run>) {
        let Built { mut report, units, object, .. } = self.build(case);
        let object = object.filter(|_| units.iter().any(|unit| unit.reference == Some(function)));
        let made =
            object.and_then(|it| runs::run_once(case, &it, function, arguments, &mut report));
        report.functions.compared = (report.runs.agreed + report.runs.mismatched).min(1);
        let evidence = Evidence::of(&report, false);
        report.count(&case.module.functions[function].symbol.name, case.target, evidence);
        (report, made)
    }

    fn build<'a>(&self, case: &Case<'a>) -> Built<'a> {
        let (compiler, units) = (case.compiler(), case.units());
        let compile =
            |unit: &Unit<'_>| encode(case, &compiler, unit, self.select(case, &compiler, unit));
        let compiled = case.map_by_size(&units, |unit| case.size(unit.reference), compile);
        self.link(case, &compiler, &units, compiled)
    }

    fn link<'a>(
        &self,
        case: &Case<'a>,
        compiler: &Compiler<'_>,
        units: &[Unit<'a>],
        compiled: Vec<Made<Encoded>>,
    ) -> Built<'a> {
        let (mut built, mut codes, mut chains, mut parts) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (unit, (made, part)) in units.iter().zip(compiled) {
            if let Some((code, chain)) = made {
                chains.extend(chain.map(|it| (it, codes.len(), parts.len())));
                built.push(*unit);
                codes.push(code);
            }
            parts.push(part);
        }
        let (mut whole, mut proved) = (Report::default(), FxHashSet::default());
        let module = case.without_unsupported_data(&mut whole);
        let object = case.attempt("", &mut whole, || compiler.object(&module, &codes));
        if let Some(solver) = self.solver {
            let functions = Vec::from_iter(
                chains.iter().map(|(chain, code, part)| (chain, &codes[*code], parts[*part].steps)),
            );
            let reports = code_proofs::prove(
                case,
                solver,
                object.as_deref().map(|it| (&*module, it)),
                &codes,
                &functions,
            );
            for ((chain, _, part), report) in chains.into_iter().zip(reports) {
                (self.progress)(Progress::Found(&report.findings));
                proved.extend((report.code.proved > 0).then_some(chain.source));
                parts[part] += report;
            }
        }
        let (mut report, mut evidence) = (Report::default(), Vec::new());
        for (unit, mut part) in units.iter().zip(parts) {
            if unit.selected {
                // MIR may start so late that no step is left.
                evidence.push((
                    *unit,
                    Evidence::of(&part, self.is_whole(case) && part.steps.total > 0),
                ));
            } else {
                // A callee's faults count, since they keep the selected function from being run.
                part =
                    Report { findings: part.findings, firings: part.firings, ..Report::default() };
            }
            report += part;
        }
        report += whole;
        Built { report, units: built, object, evidence, proved }
    }

    /// Whether every step of a compilation is validated.
    fn is_whole(&self, case: &Case<'_>) -> bool {
        self.solver.is_some_and(|it| it.only.is_none()) && matches!(case.passes, Passes::All)
    }

    /// Runs and validates the passes.
    fn select(&self, case: &Case<'_>, compiler: &Compiler<'_>, unit: &Unit<'_>) -> Made<Selected> {
        let starts_from_ir = self.is_whole(case) && unit.machine.is_none();
        let mut provers = self.solver.filter(|_| unit.selected).map(|it| Provers {
            validator: Validator::new(it.config, it.cache),
            links: (starts_from_ir && self.proves_code)
                .then(|| Links::new(case.module, it.config, it.cache)),
            only: it.only,
            validates_translation: starts_from_ir && !self.proves_code,
            progress: self.progress,
        });
        let (function, mut report) = match &mut provers {
            Some(provers) => case.compile(compiler, unit, provers, Ok),
            None => case.compile(compiler, unit, &mut NoObserver, Ok),
        };
        let links = provers.and_then(|mut it| {
            match (&it.links, unit.reference) {
                (Some(links), _) if links.calls_are_lowered() => it.validator.count_translation(),
                // Whatever stopped the translation has been reported.
                (Some(_), Some(id)) => {
                    _ = panics::catch(|| compiler.translate(case.module, id, &mut it.validator))
                }
                _ => {}
            }
            add_verdicts(it.validator.take_report(), case.target, &mut report);
            it.links.map(Links::verdicts)
        });
        (self.progress)(Progress::Found(&report.findings));
        if unit.selected {
            (self.progress)(Progress::Function);
        }
        (function.map(|it| (it, links)), report)
    }
}

fn encode(
    case: &Case<'_>,
    compiler: &Compiler<'_>,
    unit: &Unit<'_>,
    (function, mut report): Made<Selected>,
) -> Made<Encoded> {
    let made = function.and_then(|(mut selected, links)| {
        let code =
            case.attempt(unit.name, &mut report, || case.machine_code(compiler, &mut selected))?;
        // All are kept until the object is made.
        let chain = |(links, source)| Chain { source, selected: Archived::new(&selected), links };
        Some((code, links.zip(unit.reference).map(chain)))
    });
    report.functions.compiled = made.is_some().into();
    (made, report)
}

fn add_verdicts(verdicts: lockstep_verifier::Report, target: &Target, report: &mut Report) {
    report.steps = verdicts.counts;
    // Wrong steps come first: a crash after one may be its consequence.
    let mut findings: Vec<Finding> = Vec::new();
    for refutation in &verdicts.refutations {
        if findings.iter().all(|known| known.rule.as_ref() != Some(&refutation.rule)) {
            findings.push(Finding::of_refutation(refutation, target));
        }
    }
    report.findings.splice(0..0, findings);
    report.gaps.extend(verdicts.undecided.iter().map(|step| {
        let reason = format!("rule {} of pass {}: {}", step.rule, step.pass, step.reason);
        Gap::new(GapKind::Undecided, &step.function, target, reason)
    }));
}
