//! `lockstep prove`.

use crate::arguments::{self, SolverArguments};
use crate::ci::{CiArguments, Record};
use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::interrupt;
use crate::marked::{self, AcceptArguments, Marked, Standing};
use crate::reports::{self, counted};
use lockstep_driver::rule_proofs::{RuleProofs, Summary, Totals};
use lockstep_driver::{Coverage, Finding, Gap, InputError, Passed, Report, read_rules};
use lockstep_ir::MAX_WIDTH;
use lockstep_triage::Accepted;
use lockstep_verifier::{Family, Proof, Theorem, Verdict, WrongRule};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

const ALL_TARGETS: &str = "all";
const EXAMPLES: &str = "\
Examples:
  lockstep prove
  lockstep prove mine.rules
  lockstep prove mine.rules --width 32,64
  lockstep prove --rule udiv-constant --dump-smt queries";

/// Prove rules ahead of time, for all constants and at every width to 64
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Prove {
    /// Files of rules, or - for standard input [default: the built-in rules and transfer functions]
    #[arg(value_name = "RULES")]
    paths: Vec<PathBuf>,
    /// The same as naming FILE among RULES
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Prove only this rule
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    rule: Vec<String>,
    /// Prove at these widths only, and search no others
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_WIDTH)))]
    width: Vec<u32>,
    /// Exit with 0, not 3, when a rule is undecided
    #[arg(long)]
    allow_undecided: bool,
    #[command(flatten)]
    solver: SolverArguments,
    #[command(flatten)]
    accept: AcceptArguments,
    #[command(flatten)]
    pub ci: CiArguments,
}

impl Prove {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let paths = [&self.paths[..], &self.rules].concat();
        let own = (!paths.is_empty()).then(|| read_rules(&paths)).transpose()?;
        let proofs = RuleProofs::new(own.as_ref(), &self.rule)?;
        let accepted = self.accept.load()?;
        let (config, cache) = self.solver.load(true)?;
        let bar =
            progress_bar(proofs.theorem_count() as u64, "proving {wide_bar} {pos}/{len} {elapsed}");
        let report = || {
            bar.finish_and_clear();
            self.report(console, proofs.summary(), &accepted)
        };
        let work = || proofs.prove(&config, &cache, &self.width, || bar.inc(1));
        interrupt::unless_cut(console, Duration::ZERO, work, report);
        arguments::save(&cache, console);
        Ok(report())
    }

    fn report(&self, console: &Console, summary: Summary<'_, '_>, accepted: &Accepted) -> Status {
        let Summary { done, unfinished, totals } = summary;
        let scope = match Vec::from_iter(BTreeSet::from_iter(self.width.iter().copied())) {
            widths if widths.is_empty() => String::new(),
            widths => format!(" at {} bits", ranges(&widths)),
        };
        done.iter().for_each(|(theorem, proof)| print(console, theorem, proof, &scope));
        let findings = Vec::from_iter(done.iter().filter_map(|it| finding(*it, accepted)));
        let checked = (totals.proved + totals.per_use + totals.refuted) as u64;
        let coverage = Coverage { noun: "rule", total: totals.total as u64, checked };
        let mut fields = json!({
            "rules": Vec::from_iter(done.iter().map(|(theorem, proof)| fields(theorem, proof))),
            "totals": totals,
            "coverage": coverage,
            "interrupted": unfinished > 0,
        });
        marked::add_lists(&mut fields, &findings);
        console.object(fields);
        self.accept.print(console, &findings);
        let status = match findings.iter().any(Marked::is_new) {
            true => Status::Fault,
            false if totals.is_complete() => Status::Shown,
            false => Status::Incomplete,
        };
        let (line, report) = (last_line(totals, &scope), unrefuted(&done));
        reports::coverage(console, coverage);
        console.announce(status, &line);
        let record = Record::of("prove", (status, &line), &report, &findings);
        self.ci.write(console, Record { coverage, is_finished: unfinished == 0, ..record });
        let is_allowed = status == Status::Incomplete && self.allow_undecided && unfinished == 0;
        if is_allowed { Status::Shown } else { status }
    }
}

fn last_line(totals: Totals, scope: &str) -> String {
    let Totals { total, proved, per_use, refuted, undecided, unchecked } = totals;
    format!(
        "{}{scope}: {proved} proved, {per_use} only tested and left to each use, \
         {refuted} refuted, {undecided} undecided, {unchecked} not checked",
        counted(total, "rule")
    )
}

fn file_of(theorem: &Theorem<'_>) -> Option<String> {
    theorem.rule().map(|it| it.file.to_string())
}

fn unrefuted(done: &[(&Theorem<'_>, &Proof)]) -> Report {
    let mut report = Report::default();
    for (theorem, proof) in done {
        let (name, file) = (theorem.name(), file_of(theorem));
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

fn print(console: &Console, theorem: &Theorem<'_>, proof: &Proof, scope: &str) {
    let name = theorem.name();
    let place = theorem.rule().map(|it| format!("{}:{}: ", it.file, it.line)).unwrap_or_default();
    match &proof.verdict {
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
    if let Some(other) = &proof.shadowed_by {
        let text =
            format!("{place}warning: {name} is shadowed{scope} by {other}, which is tried first");
        console.announce(Status::Incomplete, text);
    }
}

fn extent(proof: &Proof) -> String {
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
fn ranges(widths: &[u32]) -> String {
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

fn fields(theorem: &Theorem<'_>, proof: &Proof) -> Value {
    let mut fields = reports::verdict(&proof.verdict);
    if proof.per_use {
        fields["verdict"] = json!("per-use");
    }
    fields["name"] = json!(theorem.name());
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

fn finding((theorem, proof): (&Theorem<'_>, &Proof), accepted: &Accepted) -> Option<Marked> {
    let Verdict::Refuted(wrong) = &proof.verdict else { return None };
    let example = &wrong.counterexample;
    let finding = reports::counterexample("", wrong.target.unwrap_or(ALL_TARGETS), example);
    let finding = Finding { rule: Some(theorem.name()), file: file_of(theorem), ..finding };
    let standing = Standing::of(accepted.has_finding(&finding, None));
    let mut marked = Marked::new(finding, standing);
    marked.fields["difference"] = reports::difference(example);
    marked.fields["widths"] = wrong.widths.iter().map(ToString::to_string).collect();
    Some(marked)
}
