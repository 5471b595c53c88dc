//! Keeps llc from being accused of what it was allowed to do, and from passing on what was not shown.
//!
//! A wrong run or pass is a finding only if it also shows with the [`assumptions`] about its function
//! taken out. Otherwise it is a gap that names them.

use super::checked::{Checked, check_only};
use crate::llc::assumptions::{self, Names};
use crate::llc::{Llvm, dialect};
use crate::oracles::Solver;
use crate::{Case, Finding, FindingKind, Gap, GapKind, Oracles, Report};
use lockstep_ir::llvm::{self, FuncId, Global, Module, RunLine, Written};
use std::collections::{BTreeMap, BTreeSet};

/// The functions that are checked again on one text, with the assumptions about each.
type Suspects = BTreeMap<FuncId, Names>;

#[derive(Clone, Copy, PartialEq)]
enum Oracle {
    Runs,
    Steps,
}

fn oracle(finding: &Finding) -> Option<Oracle> {
    match finding.kind {
        FindingKind::UnsoundStep => Some(Oracle::Steps),
        _ => finding.run_line.as_ref().map(|_| Oracle::Runs),
    }
}

/// Turns what the oracle held against the function into something left open.
fn withdraw(report: &mut Report, from: Oracle) {
    report.findings.retain(|finding| oracle(finding) != Some(from));
    match from {
        Oracle::Steps => report.steps.undecided += std::mem::take(&mut report.steps.refuted),
        Oracle::Runs => {
            report.runs.set_aside += std::mem::take(&mut report.runs.mismatched);
            report.code.undecided += std::mem::take(&mut report.code.refuted);
            report.functions.compared = 0;
        }
    }
}

/// Compiles, validates and runs, and keeps only the findings that are confirmed.
pub(super) fn check(oracles: &Oracles<'_>, llvm: &Llvm, case: &Case<'_>) -> Checked {
    let mut checked = check_only(oracles, llvm, case, &|_| true);
    confirm(oracles, llvm, case, &mut checked);
    checked
}

pub(super) fn confirm(oracles: &Oracles<'_>, llvm: &Llvm, case: &Case<'_>, checked: &mut Checked) {
    let unmodelled = assumptions::unmodelled(&llvm.llc, case.module);
    let mut accused = Vec::new();
    for (&id, report) in checked.functions.iter_mut().filter(|it| it.1.functions.compiled > 0) {
        if let Some(what) = unmodelled.get(&Global::Function(id)) {
            [Oracle::Runs, Oracle::Steps].into_iter().for_each(|it| withdraw(report, it));
            report.runs.set_aside += std::mem::take(&mut report.runs.agreed);
            report.code.undecided += std::mem::take(&mut report.code.proved);
            checked.validated.remove(&id);
            let (name, reason) =
                (&case.module.functions[id].symbol.name, format!("{what} is not modelled"));
            report.gaps.push(Gap::new(GapKind::Unsupported, name, case.target, reason));
        } else if report.findings.iter().any(|finding| oracle(finding).is_some()) {
            accused.push(id);
        }
    }
    if accused.is_empty() {
        return;
    }
    let case = &Case { text: case.text.filter(|_| !checked.is_reprinted), ..*case };
    let relaxations = llvm.llc.relaxations();
    let plain = Llvm { llc: llvm.llc.without(&relaxations), baseline: None, ..*llvm };
    let relaxations = Names::from_iter(relaxations.iter().map(|name| format!("llc's -{name}")));
    for (text, suspects) in texts(llvm, case, &accused, &relaxations) {
        let again =
            check_again(oracles, &plain, &Case { text: Some(&text), ..*case }, &suspects, checked);
        for (id, names) in &suspects {
            let report = checked.functions.get_mut(id).expect("it was checked");
            let name = &case.module.functions[*id].symbol.name;
            for (kind, reason) in settle(report, &again.functions[id], names) {
                report.gaps.push(Gap::new(kind, name, case.target, reason));
            }
        }
    }
}

/// Where it can, the text only loses its promises. Otherwise the module is printed, which gives
/// exactly what the interpreter ran.
fn texts(
    llvm: &Llvm,
    case: &Case<'_>,
    accused: &[FuncId],
    relaxations: &Names,
) -> Vec<(String, Suspects)> {
    let module = case.module;
    let written = case.text.and_then(|text| Written::new(text).ok());
    let rewritten =
        written.as_ref().map(|it| assumptions::rewritten(module, it)).unwrap_or_default();
    let promises = |module: &Module, id| {
        let reach = assumptions::reach(module, id).into_iter();
        let mut names = Names::from_iter(reach.flat_map(|it| assumptions::promises(module, it)));
        names.retain(|name| written.is_some() || name == "tail");
        names
    };
    let mut suspects = Suspects::new();
    let mut need_printing = BTreeSet::new();
    for &id in accused {
        let reach = assumptions::reach(module, id).into_iter();
        let loose = reach.filter_map(|it| rewritten.get(&*module.symbol(it).name)).flatten();
        let mut names = Names::from_iter(loose.filter(|it| !assumptions::is_exact(it)).cloned());
        if written.is_some() && assumptions::has_unnamed_export(module) {
            names.insert("a symbol with no name".into());
        }
        need_printing.extend((!names.is_empty()).then_some(id));
        names.extend(promises(module, id).into_iter().chain(relaxations.iter().cloned()));
        suspects.extend((!names.is_empty()).then_some((id, names)));
    }
    let all = Names::from_iter(suspects.values().flatten().cloned());
    let strip = |written: &Written<'_>| written.without(|name| all.contains(name));
    let mut texts = Vec::new();
    if let Some(text) = written.as_ref().filter(|_| !suspects.is_empty()).map(strip)
        && let Ok(stripped) = llvm::parse(&text)
    {
        let is_clear = |id: &FuncId, _: &mut Names| {
            !need_printing.contains(id)
                && (stripped.function_named(&module.functions[*id].symbol.name))
                    .is_some_and(|id| promises(&stripped, id).is_empty())
        };
        texts.push((text.clone(), suspects.extract_if(.., is_clear).collect::<Suspects>()));
    }
    if !suspects.is_empty() {
        let printed = dialect::print(module, llvm.llc.version(), |_| true);
        let tail = |it: Written<'_>| it.without(|name| name == "tail" && all.contains(name));
        texts.push((Written::new(&printed).map_or(printed.clone(), tail), suspects));
    }
    texts.retain(|(_, suspects)| !suspects.is_empty());
    texts
}

/// The calls on which the findings show, with no result stated: that may hold an address.
pub(super) fn failing_calls<'f>(
    findings: impl Iterator<Item = &'f Finding>,
    module: &Module,
) -> Vec<RunLine> {
    let lines = Vec::from_iter(findings.filter_map(|it| it.run_line.as_deref())).join("\n");
    let lines = llvm::run_lines(&lines, module).unwrap_or_default().into_iter();
    lines.map(|line| RunLine { expected: None, ..line }).collect()
}

/// The passes that the findings refute.
pub(super) fn refuted_passes<'f>(findings: impl Iterator<Item = &'f Finding>) -> Vec<String> {
    let steps = findings.filter(|it| it.kind == FindingKind::UnsoundStep);
    steps.filter_map(|it| it.pass.clone()).collect()
}

fn check_again(
    oracles: &Oracles<'_>,
    llvm: &Llvm,
    case: &Case<'_>,
    suspects: &Suspects,
    first: &Checked,
) -> Checked {
    let findings = || suspects.keys().flat_map(|id| &first.functions[id].findings);
    let run_lines = &[case.run_lines, &failing_calls(findings(), case.module)].concat();
    let passes = refuted_passes(findings());
    let solver = oracles.solver.filter(|_| !passes.is_empty());
    let oracles = Oracles {
        solver: solver.map(|solver| Solver { only: Some(&passes), ..solver }),
        proves_code: false,
        progress: &|_| (oracles.progress)(crate::Progress::Step),
        ..*oracles
    };
    check_only(&oracles, llvm, &Case { run_lines, ..*case }, &|id| suspects.contains_key(&id))
}

/// Keeps the findings that `again` has too, and gives the gaps that stand for the others.
fn settle(report: &mut Report, again: &Report, names: &Names) -> Vec<(GapKind, String)> {
    let (names, mut gaps) = (assumptions::list(names), Vec::new());
    for (from, kind) in [(Oracle::Runs, GapKind::NotCompared), (Oracle::Steps, GapKind::Undecided)]
    {
        let is_ours = |finding: &&Finding| oracle(finding) == Some(from);
        let Some(first) = report.findings.iter().find(is_ours) else { continue };
        let Some(other) = again.findings.iter().find(is_ours) else {
            let place = first.run_line.as_ref().or(first.pass.as_ref());
            let (place, summary) = (place.map_or("", |it| it), &first.summary);
            let reason = format!(
                "`{place}` fails ({summary}), but was not shown to without what llc may rely on \
                 and the interpreter does not check: {names}"
            );
            gaps.push((kind, reason));
            withdraw(report, from);
            continue;
        };
        report.findings.retain(|found| {
            let is_same = |it: &Finding| match from {
                Oracle::Runs => it.inputs == found.inputs,
                Oracle::Steps => it.pass == found.pass,
            };
            !is_ours(&found) || again.findings.iter().filter(is_ours).any(is_same)
        });
        if !report.findings.iter().any(|it| is_ours(&it)) {
            let details = format!("{}\nshown without: {names}", other.details);
            report.findings.push(Finding { details, ..other.clone() });
        }
    }
    gaps
}
