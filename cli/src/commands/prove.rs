//! `lockstep prove`.

use crate::arguments::{self, SolverArguments};
use crate::console::{Console, Status, progress_bar};
use crate::reports::{self, counted};
use lockstep_codegen::rules::RuleSet;
use lockstep_harness::{InputError, read_rules};
use lockstep_verifier::{Proof, Theorem, Verdict, WrongRule};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  lockstep prove
  lockstep prove mine.rules
  lockstep prove --rule udiv-constant --dump-smt queries";

/// Prove rules ahead of time, for all constants and at many widths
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
    /// Exit with 0, not 3, when a rule is undecided
    #[arg(long)]
    allow_undecided: bool,
    #[command(flatten)]
    solver: SolverArguments,
}

impl Prove {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let paths = [&self.paths[..], &self.rules].concat();
        let own = (!paths.is_empty()).then(|| read_rules(&paths)).transpose()?;
        let theorems = self.theorems(own.as_ref())?;
        let (config, cache) = self.solver.load(true)?;
        let bar = progress_bar(theorems.len() as u64, "proving {wide_bar} {pos}/{len} {elapsed}");
        let proofs = theorems.par_iter().with_max_len(1).map(|it| it.prove(&config, &cache));
        let proofs: Vec<Proof> = proofs.inspect(|_| bar.inc(1)).collect();
        bar.finish_and_clear();
        arguments::save(&cache, console);
        let both = || theorems.iter().zip(&proofs);
        both().for_each(|(theorem, proof)| print(console, theorem, proof));
        let rules: Vec<Value> = both().map(|(theorem, proof)| fields(theorem, proof)).collect();
        let findings: Vec<Value> = both().filter_map(|(it, proof)| finding(it, proof)).collect();
        console.object(json!({ "rules": rules, "findings": findings }));
        let verdicts = proofs.iter().map(|proof| &proof.verdict);
        Ok(reports::conclude(console, verdicts, "rule", self.allow_undecided))
    }

    fn theorems<'a>(&self, own: Option<&'a RuleSet>) -> Result<Vec<Theorem<'a>>, InputError> {
        let mut theorems = Theorem::all(own.unwrap_or_else(|| RuleSet::builtin()));
        if let Some(name) = self.rule.iter().find(|&it| theorems.iter().all(|t| t.name() != *it)) {
            return Err(InputError::usage(format!("--rule: there is no rule named `{name}`")));
        }
        theorems.retain(|theorem| match self.rule[..] {
            [] => own.is_none() || theorem.rule().is_some_and(|rule| !rule.builtin),
            _ => self.rule.contains(&theorem.name()),
        });
        if theorems.is_empty() {
            return Err(InputError::usage("there is no rule to prove in what was given"));
        }
        Ok(theorems)
    }
}

fn print(console: &Console, theorem: &Theorem<'_>, proof: &Proof) {
    let name = theorem.name();
    let place = theorem.rule().map(|it| format!("{}:{}: ", it.file, it.line)).unwrap_or_default();
    match &proof.verdict {
        Verdict::Proved => console.say(format!("proved: {name}, {}", extent(proof))),
        Verdict::Undecided(reason) => {
            console.announce(Status::Incomplete, format!("{place}undecided: {name}: {reason}"))
        }
        Verdict::Refuted(wrong) => console.announce(
            Status::Fault,
            format!("{place}refuted: {name}{}\n{}", setting(wrong), wrong.counterexample),
        ),
    }
    if let Some(other) = &proof.shadowed_by {
        let text = format!("{place}warning: {name} is shadowed by {other}, which is tried first");
        console.announce(Status::Incomplete, text);
    }
}

fn extent(proof: &Proof) -> String {
    let mut text = format!("at {} bits", ranges(&proof.widths));
    if proof.is_selection {
        text += &format!(" ({} of its widths)", counted(proof.combinations, "combination"));
    }
    if let Some(family) = &proof.family {
        text += &format!("\n  at {} bits, only for {}", ranges(&family.widths), family.description);
    }
    text
}

/// As in "1-16, 24, 31-33".
fn ranges(widths: &BTreeSet<u32>) -> String {
    let widths = Vec::from_iter(widths.iter().copied());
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
    fields["name"] = json!(theorem.name());
    fields["widths"] = json!(proof.widths);
    fields["combinations"] = json!(proof.combinations);
    if let Some(family) = &proof.family {
        fields["family"] = json!({ "widths": family.widths, "constants": family.description });
    }
    if let Some(other) = &proof.shadowed_by {
        fields["shadowed_by"] = json!(other);
    }
    fields
}

fn finding(theorem: &Theorem<'_>, proof: &Proof) -> Option<Value> {
    let Verdict::Refuted(wrong) = &proof.verdict else { return None };
    let target = wrong.target.unwrap_or("all");
    let mut fields = reports::counterexample("", target, &wrong.counterexample);
    fields["rule"] = json!(theorem.name());
    fields["widths"] = json!(Vec::from_iter(wrong.widths.iter().map(ToString::to_string)));
    Some(fields)
}
