//! Holds an llc to a baseline: only what the baseline does not share is a finding.
//!
//! A failing run is shared if the baseline fails on the same arguments, and any other finding if
//! the baseline has one of its cause in the same function. Only the first failing input is
//! known, so a function that fails on more inputs than the baseline's is a gap.

use super::checked::{self, Checked};
use super::confirm::{self, failing_calls, refuted_passes};
use crate::llc::{Llc, Llvm};
use crate::oracles::Solver;
use crate::{Case, Finding, Gap, GapKind, Inputs, Oracles, Report};
use lockstep_ir::llvm::RunLine;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use rustc_hash::FxHashMap;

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
        drop_shared(report, &old.functions[id]);
    }
    drop_shared(&mut new.whole, &old.whole);
    let is_excused = |id| {
        let Report { runs, findings, baseline, .. } = &new.functions[&id];
        runs.mismatched > 0 && findings.is_empty() && baseline.different > 0
    };
    let on_all = Oracles { inputs: oracles.inputs, ..on_findings };
    for (id, before) in checked::run(&on_all, case, &old, &is_excused) {
        let Some((id, report)) = id.and_then(|id| Some((id, new.functions.get_mut(&id)?))) else {
            continue;
        };
        let (now, before) = (report.runs.mismatched, before.runs.mismatched);
        if now > before {
            let reason = format!("{now} runs fail, and with the baseline only {before}");
            let name = &case.module.functions[id].symbol.name;
            report.gaps.push(Gap::new(GapKind::NotCompared, name, case.target, reason));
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

fn drop_shared(report: &mut Report, baseline: &Report) {
    let is_same = |new: &Finding, old: &Finding| match new.run_line {
        Some(_) => new.inputs == old.inputs && old.run_line.is_some(),
        None => new.cause() == old.cause(),
    };
    let before = report.findings.len();
    report.findings.retain(|new| !baseline.findings.iter().any(|old| is_same(new, old)));
    report.baseline.shared = (before - report.findings.len()) as u64;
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
