//! What triage concluded, as data and as text for a terminal.

use super::departure::Departure;
use super::llc::Dossier;
use super::snapshots::Snapshot;
use super::{Cause, markdown, page, renamed};
use crate::files::write_report;
use crate::reduce::Specimen;
use crate::{Finding, InputError};
use lockstep_codegen::machine::Instruction;
use lockstep_verifier::Refutation;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blame {
    /// As in `rule mul-minus-one` or `stage frame`. Findings with the same one are grouped.
    pub culprit: String,
    pub evidence: String,
    /// The first machine instruction that departs from the interpreter, and how.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    /// The rules of steps that were not proved, and so may be at fault in place of a stage.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub undecided: BTreeSet<String>,
}

/// A triaged finding, as JSON has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// That of the reduced case.
    #[serde(flatten)]
    pub finding: Finding,
    pub blame: Blame,
    /// For an llc: what a list of accepted findings would say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Why the reduced file is the input as it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreduced: Option<String>,
    pub reduced: String,
    pub page: String,
    pub instructions: usize,
    pub instructions_before: usize,
}

pub struct Diagnosis {
    pub entry: Entry,
    pub(crate) reduced: Specimen,
    /// The text of the reduced file.
    pub(super) regression: String,
    pub(super) refutation: Option<Refutation>,
    /// The run on which a refuted step shows.
    pub(super) mismatch: Option<Finding>,
    pub(super) departure: Option<Departure>,
    pub(super) passes: Vec<Snapshot>,
    pub(super) code: Vec<Instruction>,
    pub(super) dossier: Option<Dossier>,
}

impl Blame {
    pub(super) fn new(culprit: impl Into<String>, evidence: &str) -> Blame {
        let (culprit, evidence) = (culprit.into(), evidence.into());
        Blame { culprit, evidence, instruction: None, undecided: BTreeSet::new() }
    }
}

impl Entry {
    /// The labelled lines that every form of the report starts with.
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let Entry { blame, instructions, instructions_before, .. } = self;
        let undecided = Vec::from_iter(blame.undecided.iter().map(String::as_str)).join(", ");
        let facts = [
            ("blame", Some(format!("{}: {}", blame.culprit, blame.evidence))),
            ("cause", self.cause.as_ref().map(Cause::to_string)),
            ("whole", self.unreduced.clone()),
            ("departs", blame.instruction.clone()),
            ("unproved", Some(undecided).filter(|rules| !rules.is_empty())),
            ("size", Some(format!("{instructions} of {instructions_before} instructions"))),
        ];
        facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    pub(crate) fn rename(&mut self, name: &str) {
        (self.reduced, self.page) = (renamed(&self.reduced, name), renamed(&self.page, name));
    }

    /// Entries with the same one are shown together.
    pub fn heading(&self) -> String {
        self.cause.as_ref().map_or_else(|| self.blame.culprit.clone(), Cause::to_string)
    }

    /// The size, the blame and the files, on indented lines.
    pub fn outline(&self) -> String {
        let files = [("reduced", self.reduced.clone()), ("page", self.page.clone())];
        let lines = self.facts().into_iter().chain(files);
        lines.map(|(label, text)| format!("\n  {label:<9}{text}")).collect()
    }
}

impl Diagnosis {
    pub(super) fn new(entry: Entry, reduced: Specimen) -> Diagnosis {
        let (regression, refutation, mismatch, departure, passes, code, dossier) =
            Default::default();
        Diagnosis {
            entry,
            reduced,
            regression,
            refutation,
            mismatch,
            departure,
            passes,
            code,
            dossier,
        }
    }

    /// The counterexample or the mismatch, and for a wrong step the run on which it shows.
    pub(super) fn details(&self) -> String {
        let run = self
            .mismatch
            .as_ref()
            .map(|it| format!("\nit shows in {}:\n{}", it.summary, it.details));
        format!("{}{}", self.entry.finding.details, run.unwrap_or_default())
    }

    pub(super) fn write(&self, stem: &Path) -> Result<(), InputError> {
        let json = serde_json::json!({ "schema": 1, "findings": [self.entry] });
        let forms = [
            ("html", page::report(self)),
            ("md", markdown::report(self)),
            ("json", format!("{json:#}\n")),
        ];
        forms
            .iter()
            .try_for_each(|(extension, text)| write_report(&stem.with_extension(extension), text))
    }
}

/// Several lines, with no newline after the last.
impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.entry.finding.headline())?;
        let (case, details) = (&self.regression, self.details());
        // A file that was not reduced may be of any size.
        let shown = if self.entry.unreduced.is_some() { 2 } else { usize::MAX };
        let lines = case.lines().skip(1).take(shown).chain([""]).chain(details.lines());
        lines
            .map(|line| format!("  {line}"))
            .try_for_each(|line| write!(f, "\n{}", line.trim_end()))?;
        write!(f, "\n{}", self.entry.outline())
    }
}

/// By heading, with the smallest case first.
pub(super) type Groups<'a> = BTreeMap<String, Vec<&'a Entry>>;

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
