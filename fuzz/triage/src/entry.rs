//! A triaged finding, as it is stored and listed.

use crate::cause::Cause;
use lockstep_driver::Finding;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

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
    /// For an llc with no pass to blame: those that may hold the fault, in the order that they ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub range: Vec<String>,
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

impl Blame {
    pub(crate) fn new(culprit: impl Into<String>, evidence: &str) -> Blame {
        let (culprit, evidence) = (culprit.into(), evidence.into());
        Blame {
            culprit,
            evidence,
            instruction: None,
            undecided: BTreeSet::new(),
            range: Vec::new(),
        }
    }
}

impl Entry {
    /// The labelled lines that every form of the report starts with.
    pub(crate) fn facts(&self) -> Vec<(&'static str, String)> {
        let Entry { blame, instructions, instructions_before, .. } = self;
        let undecided = Vec::from_iter(blame.undecided.iter().map(String::as_str)).join(", ");
        let facts = [
            ("blame", Some(format!("{}: {}", blame.culprit, blame.evidence))),
            ("suspects", Some(blame.range.join(", ")).filter(|passes| !passes.is_empty())),
            ("cause", self.cause.as_ref().map(Cause::to_string)),
            ("whole", self.unreduced.clone()),
            ("departs", blame.instruction.clone()),
            ("unproved", Some(undecided).filter(|rules| !rules.is_empty())),
            ("size", Some(format!("{instructions} of {instructions_before} instructions"))),
        ];
        facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    pub fn rename(&mut self, name: &str) {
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

/// By heading, with the smallest case first.
pub(crate) type Groups<'a> = BTreeMap<String, Vec<&'a Entry>>;

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The path of the same file of a finding, under another name.
pub fn renamed(path: &str, name: &str) -> String {
    let file = file_name(path);
    let extension = file.split_once('.').unwrap_or_default().1;
    format!("{}{name}.{extension}", &path[..path.len() - file.len()])
}
