//! Proves an object that comes with no hints. What the prover holds against it counts only once the
//! interpreter and the emulator disagree on it too.

use crate::code_proofs::of_verdicts;
use crate::llc::assumptions;
use crate::refinement::{Judgement, Judgements};
use crate::{Case, Finding, InputError, Progress, Report, Solver, Source, panics, runs};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Options, Target};
use lockstep_ir::llvm::{FuncId, Module};
use lockstep_platform::{LoadError, Toolchain, loader};
use lockstep_verifier::{Attempt, Bytes, Counterexample, Difference, Named, Suspicion, Verdict};

/// How many runs try what the prover has found, and how many try a function that it has passed.
const CONFIRMING: usize = 16;
const CHECKING: usize = 4;

pub fn is_object(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF")
}

/// Each function with its verdict, and the runs that were made for that. So many runs try one that is
/// not refuted.
fn attempts(
    case: &Case<'_>,
    solver: Solver<'_>,
    (object, toolchain): (&[u8], &Toolchain),
    functions: &[FuncId],
    (checking, progress): (usize, &(dyn Fn(Progress) + Sync)),
) -> Result<Vec<(Attempt, Report)>, LoadError> {
    let bytes = Bytes::new(case.module, case.target.isa(), object, toolchain.clone())?;
    Ok(case.map(functions, |&id| {
        let found = panics::catch(|| bytes.implements(id, solver.config, solver.cache));
        progress(Progress::Step);
        let failed = |panic: String| Suspicion {
            attempt: Ok(Verdict::open(panic.replace('\n', ": "))),
            arguments: Vec::new(),
        };
        let Suspicion { attempt, arguments } = found.unwrap_or_else(failed);
        let given = matches!(attempt, Ok(Verdict::Refuted(_))).then_some(&*arguments);
        let count = given.map_or(checking, |_| CONFIRMING);
        let report = runs::try_arguments(case, (object, toolchain), id, given, count);
        let attempt = match attempt {
            Ok(Verdict::Refuted(it)) if report.findings.is_empty() => {
                let (what, place) =
                    (&it.counterexample.subject, it.after.iter().chain(&it.before).next());
                let place = place.map(|it| format!(", at {it}")).unwrap_or_default();
                Ok(Verdict::open(format!("{what} may differ{place}, but no run showed it")))
            }
            attempt => attempt,
        };
        (attempt, report)
    }))
}

/// A report on each function of llc's object.
pub(crate) fn prove(
    case: &Case<'_>,
    solver: Solver<'_>,
    object: (&[u8], &Toolchain),
    functions: &[FuncId],
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report> {
    let undecided = |error: LoadError| {
        vec![(Ok(Verdict::open(error.to_string())), Report::default()); functions.len()]
    };
    let all = attempts(case, solver, object, functions, (0, progress)).unwrap_or_else(undecided);
    let report = |(&id, (attempt, runs)): (&FuncId, (Attempt, Report))| {
        let mut report =
            of_verdicts(case, &case.module.functions[id].symbol.name, [&attempt].into_iter());
        // The run is the evidence, and the prover adds where it goes wrong.
        let instruction = report.findings.pop().and_then(|it| it.instruction);
        report.findings.extend(
            runs.findings.into_iter().map(|it| Finding { instruction: instruction.clone(), ..it }),
        );
        Report { runs: runs.runs, ..report }
    };
    functions.iter().zip(all).map(report).collect()
}

/// Decides whether `object`, which was read from the file `name`, refines `source`.
pub fn check(
    source: &Source,
    (name, object): (&str, &[u8]),
    (target, function): (Option<&'static Target>, Option<&str>),
    solver: Solver<'_>,
) -> Result<Judgements, InputError> {
    if source.is_mir {
        return Err(InputError::in_file(&source.name, "an object can only be checked against IR"));
    }
    let targets = source.targets(target)?;
    let parse = |target: &'static Target| {
        loader::parse(target.family(), target.layout(), object).map(|_| target)
    };
    let target =
        targets.iter().find_map(|&it| parse(it).ok()).map_or_else(|| parse(targets[0]), Ok);
    let target = target.map_err(|error| InputError::in_file(name, error))?;
    let functions = match function {
        Some(name) => vec![source.definition(name)?],
        None => Vec::from_iter(source.module.definitions()),
    };
    if functions.is_empty() {
        return Err(InputError::in_file(&source.name, "it defines no function"));
    }
    let (options, mut module) = (&Options::default(), source.module.clone());
    assumptions::forget_block_addresses(&mut module, &source.text);
    let case = &Case { parallel: true, ..Case::new(&module, target, RuleSet::builtin(), options) };
    let verdicts = match attempts(
        case,
        solver,
        (object, &Toolchain::llc(&[""])),
        &functions,
        (CHECKING, &|_| {}),
    ) {
        Ok(all) => functions
            .iter()
            .zip(all)
            .map(|(&id, it)| unless_promised(&module, id, verdict(it)))
            .collect(),
        Err(error @ LoadError::Invalid(_)) => return Err(InputError::in_file(name, error)),
        Err(error) => vec![Verdict::open(error.to_string()); functions.len()],
    };
    let judgement = |(&id, verdict): (&FuncId, _)| Judgement {
        name: source.module.functions[id].symbol.name.to_string(),
        is_function: true,
        target: target.name(),
        verdict,
    };
    Ok(Judgements(functions.iter().zip(verdicts).map(judgement).collect()))
}

/// The compiler cannot be asked again without the promises that the failing run may have broken.
fn unless_promised(
    module: &Module,
    id: FuncId,
    verdict: Verdict<Counterexample>,
) -> Verdict<Counterexample> {
    let Verdict::Refuted(example) = &verdict else { return verdict };
    let names = assumptions::breakable(module, id);
    if names.is_empty() {
        return verdict;
    }
    let (what, names) = (&example.subject, assumptions::list(&names));
    Verdict::open(format!(
        "a run differs in {what}, but may break what a compiler can rely on: {names}"
    ))
}

fn verdict((attempt, runs): (Attempt, Report)) -> Verdict<Counterexample> {
    let (attempt, place) = match attempt {
        Ok(Verdict::Proved) => (Verdict::Proved, None),
        Ok(Verdict::Undecided(reason)) => (Verdict::Undecided(reason), None),
        Err(unmodelled) => (unmodelled.into(), None),
        Ok(Verdict::Refuted(it)) => {
            (Verdict::open("no run showed a difference"), it.after.into_iter().next())
        }
    };
    let Some(Finding { summary, inputs, expected, actual, .. }) = runs.findings.into_iter().next()
    else {
        return attempt;
    };
    // With no inputs it is the emulator that has failed.
    let (Some(inputs), Some(expected), Some(actual)) = (inputs, expected, actual) else {
        return Verdict::open(summary);
    };
    let inputs = (1..)
        .zip(inputs)
        .map(|(number, value)| Named { name: format!("argument {number}"), value })
        .collect();
    let subject = summary + &place.map(|it| format!(" (see {it})")).unwrap_or_default();
    Verdict::Refuted(Box::new(Counterexample {
        difference: Difference::Value,
        subject,
        inputs,
        expected,
        actual,
        old_values: Vec::new(),
        new_values: Vec::new(),
    }))
}
