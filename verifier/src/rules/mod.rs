//! Proves rules and transfer functions ahead of time, as `docs/proving.md` describes.
//!
//! A theorem is proved one choice of widths at a time, narrowest first, so the first failure is the
//! smallest. A [`Proof`] records the widths and constants that were shown, and claims no others.

mod all_widths;
mod constants;
mod flags;
mod instance;
mod obligations;
mod plan;
mod sampling;
mod search;
mod shadow;
mod shapes;
mod suggest;
mod tally;
mod transfer;
mod typing;

use crate::solver::Solver;
use crate::{Cache, Config, Counterexample, Named, Verdict};
use lockstep_codegen::rules::{Rule, RuleSet};
use lockstep_ir::Op;
use shadow::Rivals;
use std::collections::BTreeSet;
use std::sync::Arc;
use tally::Tally;
use transfer::Analysis;

/// The widths at which everything is proved, if it allows them.
fn proved_widths() -> impl Iterator<Item = u32> {
    (1..=65).chain([128])
}

/// Whether the solver still helps to search this width when no proof is to be had.
fn is_usual(width: u32) -> bool {
    matches!(width, 1..=8 | 16 | 32 | 64)
}

const NO_REPLAY: &str = "a counterexample did not survive replay";

/// A rule, or what one analysis says of one operation.
#[derive(Clone)]
pub struct Theorem<'a>(Subject<'a>);

#[derive(Clone)]
enum Subject<'a> {
    Rule { rule: &'a Rule, index: usize, rivals: Arc<Rivals<'a>> },
    Transfer(Analysis, Op),
}

/// What was shown of a [`Theorem`].
#[derive(Clone, Debug)]
pub struct Proof {
    pub verdict: Verdict<WrongRule>,
    /// It is marked as proved only at each use, and was not refuted. The verdict is then undecided.
    pub per_use: bool,
    /// Whether it has none of the widths that were asked for. The verdict is then undecided.
    pub has_other_widths: bool,
    /// Whether it is proved, and by one proof that covers every width.
    pub all_widths: bool,
    /// The widths of the first value at which every case that was tried is proved.
    pub widths: BTreeSet<u32>,
    /// How many combinations of widths are proved.
    pub combinations: usize,
    /// Whether those are a selection, because there are too many independent widths.
    pub is_selection: bool,
    /// The names of the independent widths.
    pub free_widths: Vec<String>,
    /// Exactly the combinations that are proved. An item has a list for each of `free_widths`, and
    /// stands for every way to take one value from each.
    pub proved_at: Vec<Vec<Vec<u32>>>,
    /// How many other combinations were searched for a counterexample in vain.
    pub searched: usize,
    pub family: Option<Family>,
    /// The earlier rule that applies wherever this one would, at the widths that were to be proved.
    pub shadowed_by: Option<String>,
}

impl Proof {
    /// Undecided, with nothing shown.
    pub fn none(reason: &str) -> Proof {
        Tally::default().into_proof(false, Some(reason))
    }
}

/// The samples that were tried at some widths, where the constants had no proof.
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
        let (rules, rivals) = (set.rules(), Arc::new(Rivals::new(set.rules())));
        let rule = |(index, rule)| Subject::Rule { rule, index, rivals: rivals.clone() };
        let transfers = transfer::all().map(|(analysis, op)| Subject::Transfer(analysis, op));
        rules.iter().enumerate().map(rule).chain(transfers).map(Theorem).collect()
    }

    /// A rule that is in no set, and so is shadowed by none.
    pub fn alone(rule: &'a Rule) -> Theorem<'a> {
        let rivals = Arc::new(Rivals::new(std::slice::from_ref(rule)));
        Theorem(Subject::Rule { rule, index: 0, rivals })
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

    /// At the widths in `only` and no others, unless that is empty.
    pub fn prove(&self, config: &Config, cache: &Cache, only: &[u32]) -> Proof {
        let solver = Solver::new(config, cache);
        match self.0 {
            Subject::Rule { rule, index, ref rivals } => {
                search::prove(solver, rule, &rivals.of(index), only).0
            }
            Subject::Transfer(analysis, op) => transfer::prove(solver, analysis, op, only),
        }
    }

    /// Whether the procedure for all widths proves it, with no look at any one width.
    pub fn holds_at_all_widths(&self, config: &Config, cache: &Cache) -> bool {
        let holds = |rule: &Rule| {
            matches!(
                all_widths::decide(Solver::new(config, cache), rule),
                all_widths::Answer::Holds
            )
        };
        self.rule().is_some_and(|rule| {
            let (variants, is_complete) = flags::variants(rule);
            is_complete && holds(rule) && variants.iter().all(holds)
        })
    }

    /// For a rule that is refuted, the weakest guards that are found under which it is proved.
    pub fn repair(&self, config: &Config, cache: &Cache, only: &[u32]) -> Option<Vec<String>> {
        suggest::repair(Solver::new(config, cache), self.rule()?, only)
    }

    /// Whether `guards` hold wherever the rule's own do, by a proof at each of some dozens of widths.
    pub fn implies(&self, config: &Config, cache: &Cache, guards: &[String]) -> bool {
        self.rule().is_some_and(|rule| suggest::implies(Solver::new(config, cache), rule, guards))
    }

    /// For a rule that is proved, weaker guards under which it is proved too. There may be none left.
    pub fn weaken(&self, config: &Config, cache: &Cache, only: &[u32]) -> Option<Vec<String>> {
        suggest::weaken(Solver::new(config, cache), self.rule()?, only)
    }
}

/// The `cases` whose widths are all in `only`. If there is none, as with an extension and a single
/// width, those that have one of them.
fn at_widths<T>(mut cases: Vec<T>, only: &[u32], widths: impl Fn(&T) -> Vec<u32>) -> Vec<T> {
    let is_asked = |bits: &u32| only.contains(bits);
    if cases.iter().any(|case| widths(case).iter().all(is_asked)) {
        cases.retain(|case| widths(case).iter().all(is_asked));
    } else {
        cases.retain(|case| widths(case).iter().any(is_asked));
    }
    cases
}

/// Every way to take one item from each list. The last list changes fastest.
fn product<T: Clone>(lists: &[Vec<T>]) -> impl Iterator<Item = Vec<T>> + '_ {
    let mut next = lists.iter().all(|list| !list.is_empty()).then(|| vec![0; lists.len()]);
    std::iter::from_fn(move || {
        let places = next.as_mut()?;
        let items = lists.iter().zip(&*places).map(|(list, &at)| list[at].clone()).collect();
        match (0..lists.len()).rfind(|&index| places[index] + 1 < lists[index].len()) {
            Some(moved) => {
                places[moved] += 1;
                places[moved + 1..].fill(0);
            }
            None => next = None,
        }
        Some(items)
    })
}
