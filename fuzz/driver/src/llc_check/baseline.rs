//! Holds an llc to a baseline: what both get wrong is reported as shared, and fails nothing.
//!
//! A failing run is shared if the baseline fails on the same arguments, and any other finding if
//! the baseline has one like it in the same function. Only the first failing input is known, so a
//! function that fails on more inputs than the baseline's, or on others, is a gap.

use super::checked::{self, Checked};
use super::confirm::{self, failing_calls, refuted_passes};
use crate::finding::without_numbers;
use crate::llc::{Llc, Llvm};
use crate::oracles::Solver;
use crate::{Case, Finding, FindingKind, Gap, GapKind, Inputs, Oracles, Report};
use lockstep_ir::llvm::RunLine;
use lockstep_verifier::Difference;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// With these, the bytes of a function do not depend on the size of any other.
const APART: [&str; 2] = ["-function-sections", "-data-sections"];

pub(super) fn check(
    oracles: &Oracles<'_>,
    llvm: &Llvm,
    baseline: &Llc,
    case: &Case<'_>,
) -> Checked {
    let mut new = confirm::check(oracles, &llvm.with_options(&APART), case);
    let findings = || new.functions.values().flat_map(|report| &report.findings);
    let (calls, passes) = (failing_calls(findings(), case.module), refuted_passes(findings()));
    let is_failing = |line: &&RunLine| calls.iter().any(|it| it.function == line.function);
    let stated = case.run_lines.iter().filter(is_failing).cloned();
    let run_lines = &Vec::from_iter(stated.chain(calls.iter().cloned()));
    let solver = oracles.solver.filter(|_| !passes.is_empty());
    let on_findings = Oracles {
        proves_code: false,
        solver: solver.map(|solver| Solver { only: Some(&passes), ..solver }),
        inputs: Inputs::NONE,
        makes_runs: true,
        run_cache: None,
        progress: &|_| (oracles.progress)(crate::Progress::Step),
    };
    let baseline =
        Llvm { llc: baseline.with_options(&APART), baseline: None, fails_fast: false, ..*llvm };
    let old = checked::check_only(&on_findings, &baseline, &Case { run_lines, ..*case }, &|_| true);
    let [old_code, new_code] = [&old, &new].map(|it| code_by_name(it.object.as_deref()));
    for (id, report) in &mut new.functions {
        let name = &*case.module.functions[*id].symbol.name;
        let differs = report.functions.total > 0 && old_code.get(name) != new_code.get(name);
        report.baseline.different = differs.into();
        share_same(report, &old.functions[id]);
    }
    share_same(&mut new.whole, &old.whole);
    let fails_otherwise = |id| {
        let Report { runs, baseline, .. } = &new.functions[&id];
        runs.mismatched > 0 && baseline.different > 0
    };
    let on_all = Oracles { inputs: oracles.inputs, ..on_findings };
    for (id, before) in checked::run(&on_all, case, &old, &fails_otherwise) {
        if let Some((id, report)) = id.and_then(|id| Some((id, new.functions.get_mut(&id)?))) {
            let name = &case.module.functions[id].symbol.name;
            let doubt = compare_runs(report, &before);
            report
                .gaps
                .extend(doubt.map(|it| Gap::new(GapKind::NotCompared, name, case.target, it)));
        }
    }
    let is_shown =
        |it: &Report| it.functions.compiled > 0 || !it.findings.is_empty() || !it.gaps.is_empty();
    if case.text.is_some()
        && case.function_count() > 0
        && !new.functions.values().chain([&new.whole]).any(is_shown)
    {
        let reason = "llc gave no code, and neither did the baseline".into();
        new.whole.gaps.push(Gap::new(GapKind::NotCompared, "", case.target, reason));
    }
    new
}

fn share(report: &mut Report, is_shared: impl Fn(&Finding) -> bool) {
    report.shared.extend(report.findings.extract_if(.., |it| is_shared(it)));
    report.baseline.shared = report.shared.len() as u64;
}

fn share_same(report: &mut Report, baseline: &Report) {
    let is_same = |new: &Finding, old: &Finding| match new.kind {
        _ if new.run_line.is_some() => new.inputs == old.inputs && old.run_line.is_some(),
        FindingKind::Crash | FindingKind::InvalidMir => {
            let is_same_pass = new.pass == old.pass || new.pass.is_none() || old.pass.is_none();
            new.kind == old.kind && is_same_pass && is_reworded(&new.summary, &old.summary)
        }
        _ => new.cause() == old.cause(),
    };
    share(report, |new| baseline.findings.iter().any(|old| is_same(new, old)));
}

/// LLVM's messages change a little between versions, and an assertion names its file and line.
fn is_reworded(new: &str, old: &str) -> bool {
    let [new, old] = [new, old].map(|message| {
        let message = without_numbers(message).to_lowercase();
        let words = message.split(|it: char| !it.is_alphanumeric() && it != '_');
        BTreeSet::from_iter(words.filter(|it| !it.is_empty()).map(str::to_owned))
    });
    4 * new.intersection(&old).count() >= 3 * new.len().max(old.len())
}

/// `baseline` has the runs of the same function on all inputs. Gives what is left open.
///
/// A value in the wrong place is whatever lay there, so it can be right by chance, and the two may
/// fail on different arguments for one fault. That takes more evidence than a wrong result in both.
fn compare_runs(report: &mut Report, baseline: &Report) -> Option<String> {
    let has_wrong_step = report.shared.iter().any(|it| {
        it.kind == FindingKind::UnsoundStep && it.summary != Difference::Poison.to_string()
    });
    let is_alike = |new: &Finding, old: &Finding| {
        let is_misplaced = new.kind == FindingKind::Abi || new.summary.starts_with("argument ");
        (new.kind, &new.summary) == (old.kind, &old.summary) && (is_misplaced || has_wrong_step)
    };
    let shared = report.shared.len();
    share(report, |new| {
        new.run_line.is_some() && baseline.findings.iter().any(|old| is_alike(new, old))
    });
    let (now, before) = (report.runs.mismatched, baseline.runs.mismatched);
    if !report.findings.is_empty() {
        None
    } else if report.shared.len() > shared {
        Some("the baseline fails in the same way, but on other arguments".into())
    } else {
        (now > before).then(|| format!("{now} runs fail, and with the baseline only {before}"))
    }
}

/// A function's bytes, and the names that they refer to.
type Code = (Vec<u8>, Vec<String>);

fn code_by_name(object: Option<&[u8]>) -> FxHashMap<String, Code> {
    let Some(file) = object.and_then(|it| object::File::parse(it).ok()) else {
        return FxHashMap::default();
    };
    let referent = |(_, relocation): (u64, object::Relocation)| match relocation.target() {
        RelocationTarget::Symbol(index) => {
            Some(file.symbol_by_index(index).ok()?.name().ok()?.into())
        }
        _ => None,
    };
    let code = |symbol: object::Symbol<'_, '_>| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let bytes = section.data_range(symbol.address(), symbol.size()).ok()??;
        let names = section.relocations().filter_map(referent).collect();
        Some((symbol.name().ok()?.to_owned(), (bytes.to_vec(), names)))
    };
    file.symbols().filter(|it| it.kind() == object::SymbolKind::Text).filter_map(code).collect()
}
