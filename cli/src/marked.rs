//! Findings marked as new or accepted, as every form of report lists them.

use crate::console::Console;
use crate::reports::place;
use lockstep_driver::{Finding, InputError, Report};
use lockstep_triage::Accepted;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Only these fail a command.
    New,
    /// A file of `--accept` lists it.
    Listed,
    /// The baseline llc has it too.
    Shared,
}

impl Standing {
    pub fn of(is_listed: bool) -> Standing {
        if is_listed { Standing::Listed } else { Standing::New }
    }

    pub fn word(self) -> &'static str {
        if self == Standing::New { "new" } else { "accepted" }
    }

    /// Why it is accepted.
    pub fn reason(self) -> Option<&'static str> {
        match self {
            Standing::New => None,
            Standing::Listed => Some("--accept lists it"),
            Standing::Shared => Some("the baseline shares it"),
        }
    }
}

pub struct Marked {
    pub finding: Finding,
    pub standing: Standing,
    /// The same in every run that has this fault.
    pub id: String,
    /// What JSON has of it.
    pub fields: Value,
}

impl Marked {
    pub fn new(finding: Finding, standing: Standing) -> Marked {
        let (id, mut fields) = (finding.id(), json!(finding));
        fields["id"] = json!(id);
        Marked { finding, standing, id, fields }
    }

    /// Those that the report shares with a baseline.
    pub fn shared(report: &Report) -> impl Iterator<Item = Marked> {
        report.shared.iter().map(|it| Marked::new(it.clone(), Standing::Shared))
    }

    /// All of the report's findings, of which it keeps the new ones.
    pub fn sift(report: &mut Report, is_listed: impl Fn(&Finding) -> bool) -> Vec<Marked> {
        let marked = |it: Finding| {
            let standing = Standing::of(is_listed(&it));
            Marked::new(it, standing)
        };
        let mut all = Vec::from_iter(report.findings.drain(..).map(marked));
        report.findings.extend(all.iter().filter(|it| it.is_new()).map(|it| it.finding.clone()));
        all.extend(Marked::shared(report));
        all
    }

    /// The function, or the rule if it was proved on its own. Empty for a whole module.
    pub fn subject(&self) -> &str {
        let Finding { function, rule, .. } = &self.finding;
        rule.as_ref().filter(|_| function.is_empty()).unwrap_or(function)
    }

    pub fn is_new(&self) -> bool {
        self.standing == Standing::New
    }

    /// Gives one that is accepted its one line.
    pub fn print_if_accepted(&self, console: &Console) {
        if let Some(reason) = self.standing.reason() {
            let (place, headline) = (place(&self.finding.file), self.finding.headline());
            console.say(format!("accepted, as {reason}: {place}{headline}"));
        }
    }
}

/// Gives a command's object a list for each standing.
pub fn add_lists(fields: &mut Value, all: &[Marked]) {
    use Standing::{Listed, New, Shared};
    for (name, standing) in [("findings", New), ("accepted", Listed), ("shared", Shared)] {
        let listed = all.iter().filter(|it| it.standing == standing);
        fields[name] = listed.map(|it| it.fields.clone()).collect();
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reports for CI")]
pub struct AcceptArguments {
    /// Do not fail on the findings that FILE lists, by their ids or their causes
    #[arg(long, value_name = "FILE")]
    accept: Vec<PathBuf>,
}

impl AcceptArguments {
    pub fn load(&self) -> Result<Accepted, InputError> {
        Accepted::read(&self.accept)
    }

    /// Prints the accepted findings, and for whoever keeps a list, the lines that it lacks.
    pub fn print(&self, console: &Console, findings: &[Marked]) {
        findings.iter().for_each(|it| it.print_if_accepted(console));
        let new = findings.iter().filter(|it| it.is_new() && !self.accept.is_empty());
        for id in BTreeSet::from_iter(new.map(|it| &it.id)) {
            console.say(format!("new: {id}"));
        }
    }
}
