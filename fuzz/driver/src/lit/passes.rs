//! A test of passes on MIR: each function before them, against the same function after them.
//!
//! llc numbers registers anew when it reads a file. So the function before the passes is taken as llc
//! prints it with none, unless that is shown to differ from the test.

use super::request::Request;
use super::results::{Kind, Outcome};
use super::test::{Checked, Job};
use crate::llc::{self, passes::SELECTOR};
use crate::{Finding, Solver, panics};
use lockstep_ir::llvm::Module;
use lockstep_ir::mir::{self, Imported, Isa};
use lockstep_verifier::{PassTest, Verdict, check_pass, check_tested_pass};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What the names of the passes before selection have in them.
const GENERIC: [&str; 8] = [
    "irtranslator",
    "ir-translator",
    "legalizer",
    "combiner",
    "bank",
    "localizer",
    "loadstore-opt",
    "load-store-opt",
];
const AFTER_SELECTOR: &str = "post-select";
const BEYOND: &str = "the passes after instruction selection are not checked on a test of MIR";

type Functions = BTreeMap<Arc<str>, Result<Imported, mir::Gap>>;

/// Whether the pass is one of GlobalISel's.
pub(super) fn is_checked(pass: &str) -> bool {
    is_generic(pass) || pass == SELECTOR || pass.contains(AFTER_SELECTOR)
}

fn is_generic(pass: &str) -> bool {
    pass != "machine-combiner" && GENERIC.iter().any(|it| pass.contains(it))
}

/// Whether llc would go on past the selector.
fn goes_beyond(request: &Request) -> bool {
    request.passes().is_empty() && !request.stop().is_some_and(is_checked)
}

pub(super) fn kind(request: &Request) -> Kind {
    let selects = |pass: &str| pass == SELECTOR || pass.contains(AFTER_SELECTOR);
    let passes = request.passes().into_iter().chain(request.value("stop-after"));
    if goes_beyond(request) || passes.into_iter().any(selects) {
        Kind::Selection
    } else {
        Kind::Generic
    }
}

pub(super) fn check(job: &Job<'_>, solver: Solver<'_>) -> Checked {
    let is_cut_short = goes_beyond(job.request);
    if is_cut_short && !job.request.start().is_none_or(|it| is_generic(it) || it == SELECTOR) {
        return Checked::unchecked(job.run(job.request, &[]).is_done(), BEYOND);
    }
    let request = &match is_cut_short {
        true => job.request.without_stop().with("stop-after", SELECTOR),
        false => job.request.clone(),
    };
    let before = match job.run(&request.without_passes(), &[]) {
        llc::Outcome::Done { output, .. } => output,
        failure => return Checked::rejected(&failure),
    };
    let Some(target) = llc::isa_of_mir(job.triple) else {
        let reason = format!("MIR for {} is not modelled", job.triple);
        return Checked::unchecked(job.run(request, &[]).is_done(), reason);
    };
    let after = match job.run(request, &[]) {
        llc::Outcome::Done { output, .. } => output,
        failure => return stopped(&failure, target),
    };
    let [before, after] = [&before, &after].map(|it| String::from_utf8_lossy(it));
    let (olds, news) = match (read(&before, target), read(&after, target)) {
        (Ok(olds), Ok(news)) => (olds, news),
        (Err(reason), _) | (_, Err(reason)) => return Checked::unchecked(true, reason),
    };
    let written = read(&job.test.text, target).unwrap_or_default();
    // Without the IR, no symbol has a size or a promise that could excuse the pass.
    let module = mir::embedded_ir(&after).map_err(|it| it.message);
    let names = job.test.functions();
    let verdicts = names.par_iter().map(|name| {
        let verdict = panics::catch(|| judge(name, [&written, &olds, &news], &module, solver));
        verdict.unwrap_or_else(|panic| open(panic.replace('\n', ": ")))
    });
    let gap = is_cut_short.then(|| BEYOND.into());
    let mut checked = Checked { is_accepted: true, gap, ..Checked::default() };
    for (name, verdict) in names.iter().zip(verdicts.collect::<Vec<_>>()) {
        let outcome = match verdict {
            PassTest::Run(reason) => {
                checked.unproved.insert(name.clone(), format!("its runs agree, but {reason}"));
                Ok(Outcome::Tested)
            }
            PassTest::Judged(Verdict::Proved) => Ok(Outcome::Proved),
            PassTest::Judged(Verdict::Undecided(reason)) => Err(reason.to_string()),
            PassTest::Judged(Verdict::Refuted(example)) => {
                let finding = Finding::of_counterexample(&example, name, target);
                checked.findings.push(Finding { pass: Some(pass_names(request)), ..finding });
                Ok(Outcome::Refuted)
            }
        };
        checked.outcomes.insert(name.clone(), outcome);
    }
    checked
}

fn pass_names(request: &Request) -> String {
    match (request.passes(), request.start(), request.stop()) {
        (passes, Some(start), Some(stop)) if passes.is_empty() && start != stop => {
            format!("{start} to {stop}")
        }
        (passes, _, Some(stop)) if passes.is_empty() => stop.into(),
        (passes, ..) => passes.join(","),
    }
}

/// For an llc that has read the test, and has not got through its passes.
fn stopped(failure: &llc::Outcome, target: &Isa) -> Checked {
    let function = failure.place().and_then(|it| it.1).unwrap_or_default();
    let Some(finding) = failure.finding(function, target).filter(|_| !failure.is_fatal_error())
    else {
        return Checked::rejected(failure);
    };
    let outcomes = BTreeMap::from([(function.into(), Ok(Outcome::Refuted))]);
    Checked {
        outcomes,
        findings: vec![finding],
        ..Checked::unchecked(true, "another function stopped llc")
    }
}

pub(super) fn read(text: &str, target: &'static Isa) -> Result<Functions, String> {
    let all = panics::catch(|| Imported::each_from_file(text, target))?;
    let all = all.map_err(|it| format!("llc's MIR cannot be read: {}", it.message))?;
    Ok(all.into_iter().map(|it| (it.name, it.body)).collect())
}

pub(super) fn function<'f>(all: &'f Functions, name: &str) -> Result<&'f Imported, String> {
    let found = all.get(name).ok_or("llc did not print the function")?;
    found.as_ref().map_err(|gap| format!("{gap} is not modelled"))
}

/// The three versions are as the test has them, and as llc prints them before the passes and after.
fn judge(
    name: &str,
    versions: [&Functions; 3],
    module: &Result<Module, String>,
    Solver { config, cache, .. }: Solver<'_>,
) -> PassTest {
    let (written, old, new) = match versions.map(|it| function(it, name)) {
        [written, Ok(old), Ok(new)] => (written, old, new),
        [_, Err(reason), _] | [.., Err(reason)] => return open(reason),
    };
    let unread = &Module::default();
    let known = module.as_ref().unwrap_or(unread);
    let is_misread = |written: &&Imported| {
        matches!(check_pass(known, [written, old], config, cache), Verdict::Refuted(_))
    };
    let old = written.ok().filter(is_misread).unwrap_or(old);
    match (check_tested_pass(known, [old, new], config, cache), module) {
        (shown @ PassTest::Judged(Verdict::Undecided(_)), _) | (shown, Ok(_)) => shown,
        (_, Err(why)) => open(format!("the test's IR cannot be read: {why}")),
    }
}

fn open(reason: String) -> PassTest {
    PassTest::Judged(Verdict::open(reason))
}
