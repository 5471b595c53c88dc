//! Proves rules and transfer functions ahead of time, as `docs/proving.md` describes.
//!
//! A theorem is proved one choice of widths at a time, narrowest first, so the first failure is the
//! smallest. A [`Proof`] records the widths and constants that were shown, and claims no others.

mod family;
mod instance;
mod obligations;
mod search;
mod shadow;
mod transfer;
mod typing;

use crate::solver::Solver;
use crate::{Cache, Config, Counterexample, Named, Verdict};
use lockstep_codegen::rules::{Rule, RuleSet};
use lockstep_ir::Op;
use std::collections::BTreeSet;
use transfer::Analysis;

/// The widths at which everything is proved, if it allows them.
const WIDTHS: [u32; 24] =
    [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 24, 31, 32, 33, 63, 64, 65, 128];

const NO_REPLAY: &str = "a counterexample did not survive replay";

/// A rule, or what one analysis says of one operation.
#[derive(Clone, Copy)]
pub struct Theorem<'a>(Subject<'a>);

#[derive(Clone, Copy)]
enum Subject<'a> {
    Rule { rule: &'a Rule, earlier: &'a [Rule] },
    Transfer(Analysis, Op),
}

/// What was shown of a [`Theorem`].
#[derive(Clone, Debug)]
pub struct Proof {
    pub verdict: Verdict<WrongRule>,
    /// The widths of the first value at which every case that was tried is proved.
    pub widths: BTreeSet<u32>,
    /// How many combinations of widths are proved.
    pub combinations: usize,
    /// Whether those are a selection, because there are several independent widths.
    pub is_selection: bool,
    pub family: Option<Family>,
    /// The earlier rule that applies wherever this one would.
    pub shadowed_by: Option<String>,
}

/// Says that at some widths the proof covers only some constants.
#[derive(Clone, Debug)]
pub struct Family {
    pub widths: BTreeSet<u32>,
    pub description: String,
}

/// The smallest failure of a theorem.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrongRule {
    /// `None` if the failure is on every target.
    pub target: Option<&'static str>,
    pub widths: Vec<Named>,
    pub counterexample: Counterexample,
}

impl<'a> Theorem<'a> {
    /// Each rule of the set, in order, and then each transfer function.
    pub fn all(set: &'a RuleSet) -> Vec<Theorem<'a>> {
        let rules = set.rules();
        let rule = |(index, rule)| Subject::Rule { rule, earlier: &rules[..index] };
        let transfers = transfer::all().map(|(analysis, op)| Subject::Transfer(analysis, op));
        rules.iter().enumerate().map(rule).chain(transfers).map(Theorem).collect()
    }

    pub fn name(&self) -> String {
        match self.0 {
            Subject::Rule { rule, .. } => rule.name.clone(),
            Subject::Transfer(analysis, op) => format!("{}-of-{}", analysis.name(), op.name()),
        }
    }

    /// `None` for a transfer function.
    pub fn rule(&self) -> Option<&'a Rule> {
        if let Subject::Rule { rule, .. } = self.0 { Some(rule) } else { None }
    }

    pub fn prove(&self, config: &Config, cache: &Cache) -> Proof {
        let solver = Solver::new(config, cache);
        match self.0 {
            Subject::Rule { rule, earlier } => search::prove(solver, rule, earlier),
            Subject::Transfer(analysis, op) => transfer::prove(solver, analysis, op),
        }
    }
}

/// Adds up the verdicts on a theorem's combinations of widths.
#[derive(Default)]
struct Tally {
    proved: BTreeSet<u32>,
    open: BTreeSet<u32>,
    combinations: usize,
    family: Option<Family>,
    reasons: Vec<String>,
    wrong: Option<Box<WrongRule>>,
}

impl Tally {
    /// Each costs the solver's whole limit, and wider cases are no easier.
    const MAX_UNDECIDED: usize = 3;

    fn record(&mut self, width: u32, verdict: Verdict<WrongRule>) {
        match verdict {
            Verdict::Proved => {
                self.combinations += 1;
                self.proved.insert(width);
                return;
            }
            Verdict::Refuted(wrong) => self.wrong = Some(wrong),
            Verdict::Undecided(reason) => self.reasons.push(format!("at {width} bits, {reason}")),
        }
        self.open.insert(width);
    }

    fn restrict(&mut self, width: u32, description: impl FnOnce() -> String) {
        let new = || Family { widths: BTreeSet::new(), description: description() };
        self.family.get_or_insert_with(new).widths.insert(width);
    }

    fn is_finished(&self) -> bool {
        self.wrong.is_some() || self.reasons.len() >= Tally::MAX_UNDECIDED
    }

    fn into_proof(self, is_selection: bool) -> Proof {
        let verdict = match (self.wrong, self.reasons.into_iter().next()) {
            (Some(wrong), _) => Verdict::Refuted(wrong),
            (None, Some(reason)) => Verdict::Undecided(reason),
            (None, None) => Verdict::Proved,
        };
        let Tally { combinations, family, .. } = self;
        let widths = &self.proved - &self.open;
        Proof { verdict, widths, combinations, is_selection, family, shadowed_by: None }
    }
}

/// Every way to take one item from each list. The last list changes fastest.
fn product<T: Clone>(lists: &[Vec<T>]) -> impl Iterator<Item = Vec<T>> + '_ {
    let first = lists.iter().all(|list| !list.is_empty()).then(|| vec![0; lists.len()]);
    let next = |places: &Vec<usize>| {
        let moved = (0..lists.len()).rfind(|&index| places[index] + 1 < lists[index].len())?;
        let mut places = places.clone();
        places[moved] += 1;
        places[moved + 1..].fill(0);
        Some(places)
    };
    let items =
        |places: Vec<usize>| lists.iter().zip(places).map(|(list, at)| list[at].clone()).collect();
    std::iter::successors(first, next).map(items)
}
