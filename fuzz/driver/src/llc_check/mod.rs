//! The oracles applied to LLVM's own backend, through an `llc` binary.
//!
//! Starting llc costs as much as compiling dozens of small functions, so cases are linked into one
//! module, and each still gets a report of its own.

mod baseline;
mod checked;
mod compile;
mod confirm;
mod link;

pub use checked::{PassVerdicts, validate};

use crate::llc::Llvm;
use crate::{Case, Oracles, Report, runs};
use checked::{Checked, build};
use confirm::{check, confirm};
use link::Linked;
use lockstep_emulator::Run;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::SetAside;
use lockstep_ir::llvm::FuncId;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A report for each case. Those of one target and level share an llc process.
pub(crate) fn check_all(oracles: &Oracles<'_>, llvm: &Llvm, cases: &[Case<'_>]) -> Vec<Report> {
    let mut batches: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, case) in cases.iter().enumerate() {
        batches.entry((case.target.name(), case.options.level as u8)).or_default().push(index);
    }
    let mut reports = vec![Report::default(); cases.len()];
    for indices in batches.values() {
        let batch = Vec::from_iter(indices.iter().map(|&index| cases[index]));
        let checked = check_batch(oracles, llvm, &batch);
        indices.iter().zip(checked).for_each(|(&index, report)| reports[index] = report);
    }
    reports
}

fn check_batch(oracles: &Oracles<'_>, llvm: &Llvm, cases: &[Case<'_>]) -> Vec<Report> {
    let check = |case: &Case<'_>| match &llvm.baseline {
        Some(baseline) => baseline::check(oracles, llvm, baseline, case),
        None => check(oracles, llvm, case),
    };
    if let [only] = cases {
        return vec![check(only).rated(only).merged()];
    }
    let linked = Linked::new(cases);
    let (module, run_lines) = (&linked.module, &linked.run_lines);
    let Checked { whole, functions, .. } =
        check(&Case { module, run_lines, text: None, ..cases[0] }).rated(&cases[0]);
    let is_divisible = whole.findings.is_empty() && whole.gaps.is_empty();
    is_divisible.then(|| linked.distribute(cases.len(), functions)).flatten().unwrap_or_else(|| {
        let halves = cases.chunks(cases.len().div_ceil(2));
        halves.flat_map(|half| check_batch(oracles, llvm, half)).collect()
    })
}

/// A report on the module as a whole, and one on each of its functions.
pub(crate) fn check_each(
    oracles: &Oracles<'_>,
    llvm: &Llvm,
    case: &Case<'_>,
) -> (Report, BTreeMap<FuncId, Report>) {
    let Checked { whole, functions, .. } = check(oracles, llvm, case).rated(case);
    (whole, functions)
}

/// Compiles, and makes one call. The run is missing if there is no code to call.
pub(crate) fn call(
    oracles: &Oracles<'_>,
    llvm: &Llvm,
    case: &Case<'_>,
    function: FuncId,
    arguments: &[Bits],
) -> (Report, Option<Run>) {
    let mut checked = build(oracles, llvm, case, &|_| true);
    let report = checked.functions.get_mut(&function).expect("the function is defined");
    let object = checked.object.as_ref().filter(|_| report.functions.compiled > 0);
    let as_compiled = Case { module: &checked.reference, ..*case };
    let mut made =
        object.and_then(|it| runs::run_once(&as_compiled, it, function, arguments, report));
    report.functions.compared = (report.runs.agreed + report.runs.mismatched).min(1);
    let was_compared = report.functions.compared > 0;
    confirm(oracles, llvm, case, &mut checked);
    if let Some(run) = &mut made
        && was_compared
        && checked.functions[&function].functions.compared == 0
    {
        let reason = SetAside::Unsupported("what llc may rely on".into());
        run.verdict = lockstep_emulator::Verdict::SetAside(reason);
    }
    (checked.rated(case).merged(), made)
}
