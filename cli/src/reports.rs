//! The parts of a report that several commands print.

use crate::arguments::LlcArguments;
use crate::console::Console;
use crate::exit::Status;
use lockstep_codegen::rules::RuleSet;
use lockstep_driver::{Baseline, Coverage, Finding, FindingKind, Functions, Gap, GapKind, Report};
use lockstep_verifier::{Counterexample, Difference, Verdict};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// More would bury the findings and the totals; JSON has them all.
const MAX_GAPS: usize = 50;

pub fn place(file: &Option<String>) -> String {
    file.as_ref().map(|file| format!("{file}: ")).unwrap_or_default()
}

/// Prints the gaps, then the findings: the first of each cause in full, the others in a line.
pub fn problems(console: &Console, report: &Report) {
    let gaps: Vec<_> = report.gaps.chunk_by(|a, b| a == b).collect();
    for same in gaps.iter().take(MAX_GAPS) {
        let times = if same.len() > 1 { format!(" ({} times)", same.len()) } else { String::new() };
        console.announce(Status::Incomplete, format!("{}{}{times}", place(&same[0].file), same[0]));
    }
    if gaps.len() > MAX_GAPS {
        console.say(format!("and {} more, which --json lists", gaps.len() - MAX_GAPS));
    }
    let mut explained = BTreeSet::new();
    for finding in &report.findings {
        let in_full = explained.insert(finding.cause()) || finding.rule.is_none();
        let text = if in_full { finding.to_string() } else { finding.headline() };
        console.announce(Status::Fault, format!("{}{text}", place(&finding.file)));
    }
}

pub fn totals(console: &Console, report: &Report) {
    let Report { steps, code, runs, .. } = report;
    console.say(format!(
        "steps      {} total, {} proved, {} refuted, {} undecided",
        steps.total, steps.proved, steps.refuted, steps.undecided
    ));
    if code.total > 0 {
        console.say(format!(
            "code       {} total, {} proved, {} refuted, {} undecided",
            code.total, code.proved, code.refuted, code.undecided
        ));
    }
    console.say(format!(
        "runs       {} total, {} agreed, {} mismatched, {} set aside",
        runs.total, runs.agreed, runs.mismatched, runs.set_aside
    ));
}

/// Prints a command's last line: its verdict, and what that rests on.
pub fn last_line(console: &Console, status: Status, verdict: &str, report: &Report, is_llc: bool) {
    let Functions { proved, proved_not_run, tested, failed, reprinted, .. } = report.functions;
    let extent = match (proved, is_llc) {
        (0, _) => "",
        _ if report.code.proved >= proved => " to the bytes",
        (_, false) => " up to selection (machine code is only run)",
        (_, true) => " in GlobalISel's generic passes (the rest is only run)",
    };
    let some = |count: u64, text: String| if count > 0 { text } else { String::new() };
    let line = [
        format!("{verdict}; {} proved{extent}", counted(proved as usize, "function")),
        some(proved_not_run, format!(" with {proved_not_run} of them not run")),
        format!(", {tested} only tested, {} not checked", report.functions.unchecked()),
        some(failed, format!(", {failed} failed")),
        some(reprinted, format!("; llc got {reprinted} as Lockstep prints them, not as written")),
    ];
    coverage(console, report.functions.coverage());
    console.announce(status, line.concat());
}

pub fn coverage(console: &Console, coverage: Coverage) {
    console.say(format!("checked    {coverage}"));
}

pub fn functions(functions: &Functions) -> Value {
    let mut fields = json!(functions);
    fields["unchecked"] = json!(functions.unchecked());
    fields
}

/// The report's fields. With `statistics` the firings are among them, and are printed as text.
pub fn fields(console: &Console, report: &Report, statistics: Option<&RuleSet>) -> Value {
    let mut fields = json!(report);
    fields["functions"] = functions(&report.functions);
    fields["coverage"] = json!(report.functions.coverage());
    let object = fields.as_object_mut().expect("a report is an object");
    object.remove("firings");
    object.remove("baseline");
    if let Some(rules) = statistics {
        let named = report.firings.iter().map(|(&rule, &count)| (&rules.step_names()[rule], count));
        let mut firings: Vec<_> = named.collect();
        firings.sort_by_key(|&(name, count)| (std::cmp::Reverse(count), name));
        firings.iter().for_each(|(name, count)| console.say(format!("{count:>9}  {name}")));
        object.insert("firings".into(), json!(BTreeMap::from_iter(firings)));
        report
            .events
            .iter()
            .for_each(|(event, count)| console.say(format!("{count:>9}  ({event})")));
    } else {
        object.remove("events");
    }
    fields
}

/// For an llc, the end of a line of counts.
pub fn given_up(llc: &LlcArguments, declined: u64, fell_back: u64) -> String {
    llc.llc
        .as_ref()
        .map(|_| format!(", {declined} declined, {fell_back} fell back"))
        .unwrap_or_default()
}

/// With a baseline, says how llc compares with it, in things called `noun`.
pub fn baseline(
    console: &Console,
    llc: &LlcArguments,
    report: &Report,
    noun: &str,
    fields: &mut Value,
) {
    if llc.has_baseline() {
        let Baseline { different, shared } = report.baseline;
        let (different, shared) =
            (counted(different as usize, noun), counted(shared as usize, "finding"));
        console.say(format!("baseline   {different} compiled differently, {shared} shared"));
        fields["baseline"] = json!(report.baseline);
    }
}

/// As in "1 finding" and "2 findings".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An object with `verdict`, and `reason` if there is one.
pub fn verdict<R>(verdict: &Verdict<R>) -> Value {
    match verdict {
        Verdict::Proved => json!({ "verdict": "proved" }),
        Verdict::Refuted(_) => json!({ "verdict": "refuted" }),
        Verdict::Undecided(reason) => {
            json!({ "verdict": "undecided", "reason": reason.to_string() })
        }
    }
}

/// The finding for a refuted rule or function.
pub fn counterexample(function: &str, target: &str, it: &Counterexample) -> Finding {
    Finding {
        kind: FindingKind::UnsoundStep,
        function: function.into(),
        target: target.into(),
        summary: format!("{}: {}", it.difference, it.subject),
        inputs: Some(it.inputs.iter().map(ToString::to_string).collect()),
        expected: Some(it.expected.clone()),
        actual: Some(it.actual.clone()),
        details: it.to_string(),
        pass: None,
        rule: None,
        options: None,
        instruction: None,
        run_line: None,
        file: None,
    }
}

/// As JSON names it.
pub fn difference(it: &Counterexample) -> Value {
    let difference = match it.difference {
        Difference::Value => "value",
        Difference::Poison => "poison",
        Difference::UndefinedBehaviour => "undefined-behaviour",
        Difference::Memory => "memory",
        Difference::Calls => "calls",
        Difference::Exit => "exit",
        Difference::Fact => "fact",
    };
    json!(difference)
}

/// The gap for a function or a rule that is neither proved nor refuted.
pub fn undecided(name: String, target: &str, reason: impl ToString) -> Gap {
    let (kind, target, reason) = (GapKind::Undecided, target.into(), reason.to_string());
    Gap { kind, function: name, target, pass: None, reason, file: None }
}
