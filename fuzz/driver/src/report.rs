//! What a check showed, and what it left open.

use crate::{Coverage, Finding};
use lockstep_codegen::Target;
use lockstep_verifier::Counts;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;

/// `+=` appends another report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub functions: Functions,
    #[serde(with = "Steps")]
    pub steps: Counts,
    /// The functions whose bytes were put to the proof, with every link from their IR on.
    #[serde(default, with = "Steps")]
    pub code: Counts,
    pub runs: Runs,
    #[serde(default)]
    pub baseline: Baseline,
    pub findings: Vec<Finding>,
    /// The findings that a baseline llc has too. They fail nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<Finding>,
    pub gaps: Vec<Gap>,
    /// The functions that count as proved or as tested.
    #[serde(skip)]
    pub passed: Vec<Passed>,
    /// How often each rule fired, by its index in `RuleSet::step_names`.
    pub firings: BTreeMap<usize, u64>,
    /// The passes' other counts, such as retries and revisits.
    pub events: BTreeMap<String, u64>,
}

/// A function counts once for each target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Functions {
    pub total: u64,
    pub compiled: u64,
    /// Those with at least one run that was compared.
    pub compared: u64,
    /// Those that llc's GlobalISel gave up on, with an error or else in silence.
    pub declined: u64,
    pub fell_back: u64,
    /// Those proved as far as was asked: to their bytes, or where `code` does not count them, in
    /// every step.
    pub proved: u64,
    /// Those of `proved` with no run that was compared.
    pub proved_not_run: u64,
    /// Those not proved, whose runs agreed.
    pub tested: u64,
    pub failed: u64,
    /// Those that llc got as we print them, since it cannot read their text.
    pub reprinted: u64,
}

/// A function, or a rule, in which no fault was found.
#[derive(Clone, Debug)]
pub struct Passed {
    pub name: String,
    pub target: &'static str,
    pub file: Option<String>,
    /// If not, it was only tested.
    pub is_proved: bool,
}

/// What was shown of one function.
#[derive(Clone, Copy)]
pub(crate) struct Evidence {
    is_proved: bool,
    is_run: bool,
    has_failed: bool,
}

impl Evidence {
    /// From a report on that function alone. `is_validated` says that it counts every step.
    pub fn of(report: &Report, is_validated: bool) -> Evidence {
        let Report { functions, steps, code, runs, findings, shared, .. } = report;
        let is_all_proved = steps.proved == steps.total && code.proved == code.total;
        Evidence {
            is_proved: is_validated && functions.compiled > 0 && is_all_proved,
            is_run: functions.compared > 0,
            has_failed: findings.len() + shared.len() > 0 || steps.refuted + runs.mismatched > 0,
        }
    }

    pub fn add_runs(&mut self, report: &Report) {
        let Evidence { is_run, has_failed, .. } = Evidence::of(report, false);
        (self.is_run, self.has_failed) = (is_run, self.has_failed || has_failed);
    }
}

impl Functions {
    pub fn unchecked(&self) -> u64 {
        self.total.saturating_sub(self.proved + self.tested + self.failed)
    }

    pub fn coverage(&self) -> Coverage {
        Coverage { noun: "function", total: self.total, checked: self.total - self.unchecked() }
    }
}

/// How an llc compares with its baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// The functions whose code differs; in a campaign, the programs.
    pub different: u64,
    /// The findings that the baseline has too.
    pub shared: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Counts")]
struct Steps {
    total: u64,
    proved: u64,
    refuted: u64,
    undecided: u64,
}

/// The last three add up to the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runs {
    pub total: u64,
    pub agreed: u64,
    pub mismatched: u64,
    pub set_aside: u64,
}

/// Something that was asked for and was shown neither right nor wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub kind: GapKind,
    /// Empty where it concerns the whole module.
    pub function: String,
    pub target: String,
    /// The pass of an llc that is undecided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapKind {
    Unsupported,
    Undecided,
    /// The function has something that no proof of machine code covers, and no run was compared.
    Unmodelled,
    /// The same, but its runs agreed. This alone does not make a report incomplete.
    OnlyTested,
    NotCompared,
    Declined,
    FellBack,
}

impl Gap {
    pub(crate) fn new(kind: GapKind, function: &str, target: &Target, reason: String) -> Gap {
        Gap {
            pass: None,
            kind,
            function: function.into(),
            target: target.name().into(),
            reason,
            file: None,
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.serialize(&mut *f)?;
        write!(f, " on {}", self.target)?;
        if !self.function.is_empty() {
            write!(f, " in @{}", self.function)?;
        }
        write!(f, ": {}", self.reason)
    }
}

impl Report {
    pub fn open_gaps(&self) -> usize {
        self.gaps.iter().filter(|it| it.kind != GapKind::OnlyTested).count()
    }

    /// Keeps one of the shared findings for each cause, whatever the order in which they came.
    pub fn dedup_shared(&mut self) {
        self.shared.sort_by_cached_key(|it| (it.cause(), it.to_string()));
        self.shared.dedup_by_key(|it| it.cause());
    }

    /// Counts a function by what was shown of it.
    pub(crate) fn count(&mut self, function: &str, target: &'static Target, evidence: Evidence) {
        let (Evidence { is_proved, is_run, has_failed }, counts) = (evidence, &mut self.functions);
        if has_failed {
            counts.failed += 1;
        } else if is_proved || is_run {
            *if is_proved { &mut counts.proved } else { &mut counts.tested } += 1;
            counts.proved_not_run += u64::from(!is_run);
            let (name, target) = (function.into(), target.name());
            self.passed.push(Passed { name, target, file: None, is_proved });
        }
    }

    /// Says which file the report so far is about.
    pub fn in_file(mut self, file: &str) -> Report {
        let findings = self.findings.iter_mut().chain(&mut self.shared).map(|it| &mut it.file);
        let passed = self.passed.iter_mut().map(|it| &mut it.file);
        let gaps = self.gaps.iter_mut().map(|gap| &mut gap.file);
        findings.chain(gaps).chain(passed).for_each(|place| *place = Some(file.into()));
        self
    }
}

impl AddAssign for Report {
    fn add_assign(&mut self, other: Report) {
        self.functions.total += other.functions.total;
        self.functions.compiled += other.functions.compiled;
        self.functions.compared += other.functions.compared;
        self.functions.declined += other.functions.declined;
        self.functions.fell_back += other.functions.fell_back;
        self.functions.proved += other.functions.proved;
        self.functions.proved_not_run += other.functions.proved_not_run;
        self.functions.tested += other.functions.tested;
        self.functions.failed += other.functions.failed;
        self.functions.reprinted += other.functions.reprinted;
        self.baseline.different += other.baseline.different;
        self.baseline.shared += other.baseline.shared;
        self.steps += other.steps;
        self.code += other.code;
        self.runs.total += other.runs.total;
        self.runs.agreed += other.runs.agreed;
        self.runs.mismatched += other.runs.mismatched;
        self.runs.set_aside += other.runs.set_aside;
        self.findings.extend(other.findings);
        self.shared.extend(other.shared);
        self.gaps.extend(other.gaps);
        self.passed.extend(other.passed);
        add_counts(&mut self.firings, other.firings);
        add_counts(&mut self.events, other.events);
    }
}

fn add_counts<K: Ord>(totals: &mut BTreeMap<K, u64>, more: BTreeMap<K, u64>) {
    if totals.is_empty() {
        *totals = more;
    } else {
        more.into_iter().for_each(|(key, count)| *totals.entry(key).or_default() += count);
    }
}
