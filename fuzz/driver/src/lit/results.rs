//! What became of each function of the tests, and the totals of that.

use crate::{Finding, Gap, Passed};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

/// What a `RUN:` line tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Passes on MIR, but for those of selection.
    Generic,
    Selection,
    /// The compilation of IR.
    Ir,
}

impl Kind {
    pub const ALL: [Kind; 3] = [Kind::Generic, Kind::Selection, Kind::Ir];
}

/// The greatest of a function's outcomes is the one that counts: the worst among its `RUN:` lines that
/// could be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Unchecked,
    Proved,
    Tested,
    Refuted,
}

/// One function of one file.
#[derive(Clone, Debug, Serialize)]
pub struct Tested {
    pub file: String,
    pub function: String,
    pub outcome: Outcome,
    /// Its outcome over the `RUN:` lines of each kind that llc accepts.
    pub kinds: BTreeMap<Kind, Outcome>,
    /// Why it is unchecked, if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The last four add up to the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub total: u64,
    pub proved: u64,
    pub tested: u64,
    pub refuted: u64,
    pub unchecked: u64,
}

impl Counts {
    fn of(outcomes: impl Iterator<Item = Outcome>) -> Counts {
        let mut counts = Counts::default();
        for outcome in outcomes {
            counts.total += 1;
            *match outcome {
                Outcome::Unchecked => &mut counts.unchecked,
                Outcome::Proved => &mut counts.proved,
                Outcome::Tested => &mut counts.tested,
                Outcome::Refuted => &mut counts.refuted,
            } += 1;
        }
        counts
    }

    /// The part that was checked, from 0 to 1.
    pub fn share(&self) -> f64 {
        (self.total - self.unchecked) as f64 / self.total.max(1) as f64
    }
}

/// `+=` appends those of other files.
#[derive(Clone, Debug, Default)]
pub struct Results {
    pub functions: Vec<Tested>,
    pub findings: Vec<Finding>,
    /// One for each function and `RUN:` line that was not checked, or for each line as a whole.
    pub gaps: Vec<Gap>,
    /// The options that llc was not given, since they only choose what it prints and where.
    pub dropped: BTreeSet<String>,
}

impl Results {
    pub fn counts(&self) -> Counts {
        Counts::of(self.functions.iter().map(|it| it.outcome))
    }

    /// Of the functions that have a `RUN:` line of this kind which llc accepts.
    pub fn counts_of(&self, kind: Kind) -> Counts {
        Counts::of(self.functions.iter().filter_map(|it| it.kinds.get(&kind).copied()))
    }

    /// A test names its own targets, and may have several.
    pub fn passed(&self) -> Vec<Passed> {
        let is_right = |it: &&Tested| matches!(it.outcome, Outcome::Proved | Outcome::Tested);
        let passed = |it: &Tested| Passed {
            name: it.function.clone(),
            target: "its RUN lines",
            file: Some(it.file.clone()),
            is_proved: it.outcome == Outcome::Proved,
        };
        self.functions.iter().filter(is_right).map(passed).collect()
    }

    /// Why functions are unchecked, and how many for each cause. The commonest is first.
    pub fn reasons(&self) -> Vec<(String, u64)> {
        let mut counts = BTreeMap::<String, u64>::new();
        for reason in self.functions.iter().filter_map(|it| it.reason.as_deref()) {
            *counts.entry(without_particulars(reason)).or_default() += 1;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|it| std::cmp::Reverse(it.1));
        counts
    }
}

/// Leaves out the place in a function, and the numbers of registers and addresses.
fn without_particulars(reason: &str) -> String {
    let general = reason.split(", at ").next().unwrap_or(reason);
    let is_particular = |word: &&str| {
        word.starts_with("0x")
            || word.strip_prefix('%').is_some_and(|it| it.starts_with(char::is_numeric))
    };
    Vec::from_iter(general.split(' ').filter(|it| !is_particular(it))).join(" ")
}

impl AddAssign for Results {
    fn add_assign(&mut self, other: Results) {
        self.functions.extend(other.functions);
        self.findings.extend(other.findings);
        self.gaps.extend(other.gaps);
        self.dropped.extend(other.dropped);
    }
}
