//! What `prove` says of one rule, in words and in JSON.

use crate::console::Console;
use crate::exit::Status;
use crate::marked::{Marked, Standing};
use crate::reports::{self, counted};
use lockstep_driver::rule_proofs::{Outcome, Subject};
use lockstep_driver::{Finding, Gap, Passed, Report};
use lockstep_ir::MAX_WIDTH;
use lockstep_triage::Accepted;
use lockstep_verifier::{Family, Proof, Verdict, WrongRule};
use serde_json::{Value, json};

const ALL_TARGETS: &str = "all";

fn file_of(subject: &Subject<'_>) -> Option<String> {
    subject.place().map(|(file, _)| file.to_owned())
}

pub(super) fn unrefuted(done: &[(&Subject<'_>, &Outcome)]) -> Report {
    let mut report = Report::default();
    for (subject, Outcome { proof, .. }) in done {
        let (name, file) = (subject.name(), file_of(subject));
        match &proof.verdict {
            Verdict::Refuted(_) => {}
            Verdict::Undecided(reason) if !proof.per_use => {
                report.gaps.push(Gap { file, ..reports::undecided(name, ALL_TARGETS, reason) })
            }
            verdict => {
                let is_proved = matches!(verdict, Verdict::Proved);
                report.passed.push(Passed { name, target: ALL_TARGETS, file, is_proved })
            }
        }
    }
    report
}

pub(super) fn print(
    console: &Console,
    (subject, outcome): (&Subject<'_>, &Outcome),
    scope: &str,
    suggests: bool,
) {
    let (name, proof) = (subject.name(), &outcome.proof);
    let place = subject.place().map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
    match &proof.verdict {
        Verdict::Proved if outcome.cases.len() > 1 => {
            console.say(format!("proved: {name}, in {}", counted(outcome.cases.len(), "case")))
        }
        Verdict::Proved => console.say(format!("proved: {name}, {}", extent(proof))),
        Verdict::Undecided(_) if proof.per_use => console.say(format!(
            "left to each use: {name}; a search found no counterexample{}",
            samples(proof)
        )),
        Verdict::Undecided(reason) => console.announce(
            Status::Incomplete,
            format!("{place}undecided: {name}: {reason}{}", samples(proof)),
        ),
        Verdict::Refuted(wrong) => console.announce(
            Status::Fault,
            format!("{place}refuted: {name}{}\n{}", setting(wrong), wrong.counterexample),
        ),
    }
    for (case, own) in subject.cases().iter().zip(&outcome.cases) {
        if outcome.cases.len() == 1 && own.proof.verdict == proof.verdict {
            console.say(format!("  read as: {}", case.text));
        } else {
            console.say(format!("  case: {}\n    {}", case.text, summary(&own.proof)));
            advice(own, suggests).inspect(|it| console.say(format!("    {it}")));
        }
        if let (Some(code), Verdict::Proved) = (&case.unknown_guard, &own.proof.verdict) {
            console
                .say(format!("    it holds without its guard `{code}`, which is not understood"));
        }
    }
    if outcome.cases.len() <= 1 {
        advice(outcome, suggests).inspect(|it| console.say(it));
    }
    for warning in &outcome.warnings {
        console.announce(Status::Incomplete, format!("{place}warning: {name}: {warning}"));
    }
    if let Some(other) = &proof.shadowed_by {
        let text =
            format!("{place}warning: {name} is shadowed{scope} by {other}, which is tried first");
        console.announce(Status::Incomplete, text);
    }
}

fn summary(proof: &Proof) -> String {
    match &proof.verdict {
        Verdict::Proved => format!("proved {}", extent(proof)),
        Verdict::Refuted(wrong) => format!("refuted{}", setting(wrong)),
        Verdict::Undecided(reason) => format!("undecided: {reason}"),
    }
}

fn advice(outcome: &Outcome, suggests: bool) -> Option<String> {
    let stronger = "its guard is stronger than it need be";
    Some(match (&outcome.proof.verdict, outcome.guards.as_deref()) {
        (Verdict::Refuted(_), Some(guards)) => format!("suggested guard: {}", guards.join(" && ")),
        (Verdict::Refuted(_), None) if suggests => "no guard was found that makes it right".into(),
        (Verdict::Proved, Some([])) => format!("{stronger}: it is proved with none"),
        (Verdict::Proved, Some(guards)) => {
            format!("{stronger}: it is proved if {}", guards.join(" && "))
        }
        _ => return None,
    })
}

fn extent(proof: &Proof) -> String {
    if proof.all_widths {
        return "at every width".into();
    }
    let mut text = format!("at {} bits", ranges(&Vec::from_iter(proof.widths.iter().copied())));
    let combinations = counted(proof.combinations, "combination");
    if proof.is_selection {
        text += &format!(" (only {combinations} of its widths, which --json lists)");
    } else if proof.free_widths.len() > 1 {
        text += &format!(" ({combinations} of its widths: all that it allows of these sizes)");
    }
    if proof.searched > 0 {
        text += &format!("; others to {MAX_WIDTH} were only searched");
    }
    text
}

fn samples(proof: &Proof) -> String {
    let describe = |family: &Family| {
        let widths = ranges(&Vec::from_iter(family.widths.iter().copied()));
        format!("\n  at {widths} bits, the solver was given samples: {}", family.description)
    };
    proof.family.as_ref().map(describe).unwrap_or_default()
}

/// As in "1-16, 24, 31-33".
pub(super) fn ranges(widths: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    widths.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(", ")
}

fn setting(wrong: &WrongRule) -> String {
    let widths = wrong.widths.iter().map(|width| format!(", {width}"));
    wrong.target.map(|target| format!(", on {target}")).into_iter().chain(widths).collect()
}

pub(super) fn fields(subject: &Subject<'_>, outcome: &Outcome) -> Value {
    let mut fields = own_fields(outcome);
    fields["name"] = json!(subject.name());
    if !outcome.warnings.is_empty() {
        fields["warnings"] = json!(outcome.warnings);
    }
    if let Subject::Combine(combine) = subject {
        let cases = combine.cases.iter().zip(&outcome.cases).map(|(case, outcome)| {
            let mut fields = own_fields(outcome);
            fields["rule"] = json!(case.text);
            case.unknown_guard.as_ref().inspect(|code| fields["unknown_guard"] = json!(code));
            fields
        });
        fields["cases"] = cases.collect();
    }
    fields
}

fn own_fields(Outcome { proof, guards, .. }: &Outcome) -> Value {
    let mut fields = reports::verdict(&proof.verdict);
    if proof.per_use {
        fields["verdict"] = json!("per-use");
    }
    if let Some(guards) = guards {
        let name =
            if proof.verdict == Verdict::Proved { "weaker_guard" } else { "suggested_guard" };
        fields[name] = json!(guards.join(" && "));
    }
    fields["all_widths"] = json!(proof.all_widths);
    fields["widths"] = json!(proof.widths);
    fields["combinations"] = json!(proof.combinations);
    fields["searched"] = json!(proof.searched);
    if proof.free_widths.len() > 1 {
        let product = |lists: &Vec<Vec<u32>>| Vec::from_iter(lists.iter().map(|it| ranges(it)));
        fields["free_widths"] = json!(proof.free_widths);
        fields["proved_at"] = json!(Vec::from_iter(proof.proved_at.iter().map(product)));
    }
    if let Some(family) = &proof.family {
        fields["family"] = json!({ "widths": family.widths, "constants": family.description });
    }
    if let Some(other) = &proof.shadowed_by {
        fields["shadowed_by"] = json!(other);
    }
    fields
}

pub(super) fn finding(
    (subject, outcome): (&Subject<'_>, &Outcome),
    accepted: &Accepted,
) -> Option<Marked> {
    let Verdict::Refuted(wrong) = &outcome.proof.verdict else { return None };
    let example = &wrong.counterexample;
    let finding = reports::counterexample("", wrong.target.unwrap_or(ALL_TARGETS), example);
    let finding = Finding { rule: Some(subject.name()), file: file_of(subject), ..finding };
    let standing = Standing::of(accepted.has_finding(&finding, None));
    let mut marked = Marked::new(finding, standing);
    marked.fields["difference"] = reports::difference(example);
    marked.fields["widths"] = wrong.widths.iter().map(ToString::to_string).collect();
    Some(marked)
}
