//! A test of IR: llc's object for it is proved, or else run, as for `verify`.

use super::passes::{function, read};
use super::request::Request;
use super::results::Outcome;
use super::test::{Checked, Job};
use crate::llc::{self, Llvm, passes::TRANSLATOR};
use crate::{Case, Finding, FindingKind, GapKind, Report, Solver, llc_check, panics};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Options, Target};
use lockstep_ir::llvm::{self, Module, Written};
use lockstep_ir::mir;
use lockstep_platform::{Toolchain, is_darwin};
use lockstep_verifier::{Verdict, check_translator};
use std::collections::BTreeMap;

/// How many parts of a file may be left out, since each time it is read anew.
const MAX_UNREADABLE: usize = 200;

const LLC_FAILURES: [FindingKind; 3] =
    [FindingKind::Crash, FindingKind::Hang, FindingKind::InvalidMir];

/// The part of a test that can be read.
struct Readable {
    module: Module,
    text: String,
    /// Why each function that it lacks was left out.
    lost: BTreeMap<String, String>,
}

pub(super) fn check(job: &Job<'_>, solver: Solver<'_>) -> Checked {
    let unchecked = |reason: String| match job.run(job.request, &[]) {
        llc::Outcome::Done { .. } => Checked::unchecked(true, reason),
        failure => Checked::rejected(&failure),
    };
    let parts = Vec::from_iter(job.triple.split('-'));
    let is_mach_o =
        is_darwin(job.triple) && matches!(parts[0], "arm64" | "aarch64") && parts.len() < 4;
    let Some(target) = Target::named(if is_mach_o { parts[0] } else { job.triple }) else {
        return unchecked(format!("code for {} is not modelled", job.triple));
    };
    if job.request.start().is_some() || !job.request.passes().is_empty() {
        return unchecked(
            "a compilation that leaves out llc's first passes is not modelled".into(),
        );
    }
    let readable = match Readable::new(&job.test.text, job.triple) {
        Ok(readable) => readable,
        Err(reason) => return unchecked(reason),
    };
    // What llc does past the test's stop, or with a text that it refuses, is no part of the test.
    let printed = match job.run(job.request, &[]) {
        llc::Outcome::Done { output, .. } => Ok(output),
        failure => match failure.finding("", target.isa()).filter(|_| !failure.is_fatal_error()) {
            Some(finding) => Err(finding),
            None => return Checked::rejected(&failure),
        },
    };
    let mut request = job.request.without_stop();
    // It is llc's default, and keeps FastISel from being given the other.
    if target.family() == "mips" && job.llc(&request).option("relocation-model").is_none() {
        request = request.with("relocation-model", "static");
    }
    if is_mach_o {
        request = request.with("mtriple", &format!("{}-elf", job.triple));
    }
    let mut checked = compile(job, &request, target, &readable, printed.is_err());
    let has_failure = checked.findings.iter().any(|it| LLC_FAILURES.contains(&it.kind));
    match printed {
        Err(finding) if !has_failure => {
            checked.outcomes.values_mut().for_each(|it| *it = Err(finding.summary.clone()));
            checked.findings.push(finding);
        }
        Ok(output) if job.request.value("stop-after") == Some(TRANSLATOR) && !is_mach_o => {
            translate(job, solver, target, &String::from_utf8_lossy(&output), &mut checked);
        }
        _ => {}
    }
    let difference = match () {
        _ if is_mach_o => "Darwin's code was checked in an ELF object, and not in Mach-O",
        _ if !readable.lost.is_empty() => "llc got the test without the parts that cannot be read",
        _ => return checked,
    };
    // The object is not the one that the test asks for, so it is never said to be proved.
    checked.outcomes.values_mut().flatten().for_each(|it| *it = Outcome::Tested.max(*it));
    Checked { gap: Some(difference.into()), ..checked }
}

impl Readable {
    fn new(text: &str, triple: &str) -> Result<Readable, String> {
        // llc puts the target's own layout in the place of the module's.
        let is_target = |line: &&str| line.trim_start().starts_with("target ");
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(|it| if is_target(&it) { "" } else { it });
        // llc takes a triple only before all else. Sharing the first line keeps the lines' numbers.
        let mut text = format!("target triple = {triple:?} {}\n", Vec::from_iter(lines).join("\n"));
        let mut lost = BTreeMap::new();
        for _ in 0..MAX_UNREADABLE {
            let flaw = match llvm::parse(&text) {
                Ok(module) => return Ok(Readable { module, text, lost }),
                Err(flaw) => flaw,
            };
            let rest =
                Written::new(&text).ok().and_then(|it| it.without_entity_at(flaw.span.start));
            let (name, rest) =
                rest.ok_or_else(|| format!("the file cannot be read: {}", flaw.message))?;
            lost.entry(name).or_insert(format!("it cannot be read: {}", flaw.message));
            text = rest;
        }
        Err("too much of the file cannot be read".into())
    }
}

/// `has_failed` says that llc crashes or hangs on the test's own command.
fn compile(
    job: &Job<'_>,
    request: &Request,
    target: &'static Target,
    Readable { module, text, lost }: &Readable,
    has_failed: bool,
) -> Checked {
    let llvm = Llvm { llc: job.llc(request), ..job.llvm.clone() };
    let mut options = Options::default();
    options.level = llvm.level().unwrap_or_default();
    let case = Case {
        text: Some(text),
        llvm: Some(&llvm),
        parallel: true,
        ..Case::new(module, target, RuleSet::builtin(), &options)
    };
    let (whole, parts) = llc_check::check_each(job.oracles, &llvm, &case);
    let mut checked = Checked { is_accepted: true, ..Checked::default() };
    checked.outcomes.extend(lost.iter().map(|it| (it.0.clone(), Err(it.1.clone()))));
    let is_past_test =
        |it: &Finding| !has_failed && it.run_line.is_none() && LLC_FAILURES.contains(&it.kind);
    let reason_in = |report: &Report| {
        let failure = report.findings.iter().find(|it| is_past_test(it));
        let failure = failure.map(|it| format!("llc gives no object: {}", it.summary));
        let gap = report.gaps.iter().min_by_key(|it| match it.kind {
            GapKind::Unsupported | GapKind::Declined => 0,
            GapKind::NotCompared => 1,
            _ => 2,
        });
        failure.or(gap.map(|it| it.reason.clone()))
    };
    for (id, report) in parts {
        let fell_back = report.functions.fell_back > 0 && job.request.stop().is_some();
        let findings =
            Vec::from_iter(report.findings.iter().filter(|it| !is_past_test(it)).cloned());
        let outcome = match () {
            _ if !findings.is_empty() => Ok(Outcome::Refuted),
            _ if report.functions.reprinted > 0 => {
                Err("llc got the module as Lockstep prints it, not as the test has it".into())
            }
            _ if fell_back => Err("GlobalISel gives up after the pass that is tested".into()),
            // With no run that is defined and gives something, a proof may hold for that cause alone.
            _ if report.functions.compared == 0 && report.code.proved > 0 => {
                Err("it is proved, but no run was defined and gave something to compare".into())
            }
            _ if report.functions.compared == 0 => Err(reason_in(&report)
                .or_else(|| reason_in(&whole))
                .unwrap_or("it was not run".into())),
            _ if report.code.proved > 0 => Ok(Outcome::Proved),
            _ => Ok(Outcome::Tested),
        };
        let name = module.functions[id].symbol.name.to_string();
        if outcome == Ok(Outcome::Tested) {
            let reason = reason_in(&report).unwrap_or("no proof was found".into());
            checked.unproved.insert(name.clone(), format!("its runs agree, but {reason}"));
        }
        checked.outcomes.insert(name, outcome);
        checked.findings.extend(findings);
    }
    checked.findings.extend(whole.findings.into_iter().filter(|it| !is_past_test(it)));
    checked
}

/// For a test of the translator, looks for a fault in the MIR that it printed. That is held to llc's
/// own IR, which earlier passes have changed, so a proof of it would show too little.
fn translate(
    job: &Job<'_>,
    Solver { config, cache, .. }: Solver<'_>,
    target: &'static Target,
    output: &str,
    checked: &mut Checked,
) {
    let (Ok(module), Ok(functions)) = (mir::embedded_ir(output), read(output, target.isa())) else {
        return;
    };
    let toolchain = Toolchain::llc(&job.llc(job.request).words);
    for (name, outcome) in &mut checked.outcomes {
        let (Some(id), Ok(new), Ok(Outcome::Proved | Outcome::Tested)) =
            (module.function_named(name), function(&functions, name), &outcome)
        else {
            continue;
        };
        let check = || check_translator((&module, id), new, toolchain.clone(), config, cache);
        if let Ok(Verdict::Refuted(example)) = panics::catch(check) {
            let finding = Finding::of_counterexample(&example, name, target.isa());
            checked.findings.push(Finding { pass: Some(TRANSLATOR.into()), ..finding });
            *outcome = Ok(Outcome::Refuted);
        }
    }
}
