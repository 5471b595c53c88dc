//! Proves claims that relate old terms to new ones, under what may be assumed.
//!
//! The two have most of their nodes in common, and a claim seldom depends on what those compute, or
//! on many assumptions. So it is first tried with variables in their place and with few assumptions,
//! which can only make it stronger.

use super::Value;
use super::samples::{Sampled, Samples};
use crate::Reason;
use crate::solver::{Answer, Solver};
use crate::term::{Kind, Model, Term, Terms};
use lockstep_ir::Bits;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::cell::{Cell, LazyCell, OnceCell, RefCell, RefMut};
use std::collections::VecDeque;

/// How many levels of the common nodes each attempt keeps.
const DEPTHS: [usize; 3] = [0, 2, 6];
/// How many of the nearest assumptions that bear on a claim each attempt has.
const ASSUMPTIONS: [usize; 4] = [0, 3, 24, 400];

/// How many nodes a claim may have to be asked with no variables in their place.
const SMALL: usize = 300;
const WITNESSES: usize = 12;

/// How many nodes it counts for to ask the solver at all.
const QUERY: usize = 400;
const FRUITLESS_QUERY: usize = 40_000;

/// What may be assumed: the last link of a chain, each of which comes after the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Premise(Option<u32>);

#[derive(Clone)]
pub(crate) struct Claim {
    pub holds: Term,
    pub old: Vec<Term>,
    pub new: Vec<Term>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Finding {
    Holds,
    NotShown,
    TooHard(Reason),
}

pub(crate) struct Oracle<'a> {
    terms: &'a Terms,
    pub solver: Solver<'a>,
    links: RefCell<Vec<(Term, Premise)>>,
    samples: OnceCell<RefCell<Samples>>,
    /// The last inputs that the solver has found. They reach paths that random ones do not.
    witnesses: RefCell<VecDeque<Model>>,
    /// How many nodes have gone to the solver for the sake of guesses.
    pub(super) work: Cell<usize>,
    /// Why a query was too hard for all the effort. Those that follow would mostly contain it.
    pub(super) limit: OnceCell<Reason>,
}

impl Claim {
    pub fn equal(terms: &Terms, old: Term, new: Term) -> Claim {
        Claim { holds: terms.equal(old, new), old: vec![old], new: vec![new] }
    }

    pub fn about(holds: Term, old: &Value, new: &Value) -> Claim {
        Claim { holds, old: vec![old.bits, old.poison], new: vec![new.bits, new.poison] }
    }
}

impl<'a> Oracle<'a> {
    pub fn new(terms: &'a Terms, solver: Solver<'a>) -> Oracle<'a> {
        let (links, samples, witnesses, work, limit) = Default::default();
        Oracle { terms, solver, links, samples, witnesses, work, limit }
    }

    pub fn assume(&self, premise: Premise, truth: Term) -> Premise {
        let mut links = self.links.borrow_mut();
        if truth == Term::TRUE {
            return premise;
        }
        links.push((truth, premise));
        Premise(Some(links.len() as u32 - 1))
    }

    /// The nearest first.
    pub fn assumptions(&self, premise: Premise) -> impl Iterator<Item = Term> + '_ {
        let link = |premise: Premise| Some(self.links.borrow()[premise.0? as usize]);
        std::iter::successors(link(premise), move |it| link(it.1)).map(|it| it.0)
    }

    /// What both assume.
    pub fn common(&self, mut a: Premise, mut b: Premise) -> Premise {
        let links = self.links.borrow();
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = later.0.map_or(*later, |it| links[it as usize].1);
        }
        a
    }

    fn samples(&self) -> RefMut<'_, Samples> {
        self.samples.get_or_init(|| RefCell::new(Samples::new())).borrow_mut()
    }

    pub(super) fn sampled(&self, term: Term) -> Sampled {
        self.samples().of(self.terms, term)
    }

    /// Those of `all` that equal `term` in every sample, with those of the same variables first.
    pub fn likely_equal(&self, term: Term, all: impl Iterator<Item = Term>) -> Vec<Term> {
        let ours = self.sampled(term);
        let alike = all.map(|it| (it, self.sampled(it)));
        let alike =
            alike.filter(|(_, it)| it.values == ours.values && it.support & ours.support != 0);
        let mut alike = Vec::from_iter(
            alike.map(|(term, it)| ((it.support ^ ours.support).count_ones(), term)),
        );
        alike.sort_unstable();
        alike.dedup();
        alike.into_iter().map(|it| it.1).collect()
    }

    /// How far `to` lies above `from` in most samples. In the others a promise may be broken.
    pub fn likely_distance(&self, from: Term, to: Term) -> Option<i64> {
        let [from, to] = [from, to].map(|it| self.sampled(it).values);
        let all = Vec::from_iter(from.iter().zip(&*to).map(|(from, to)| to - from));
        all.iter().find(|&one| 2 * all.iter().filter(|&it| it == one).count() > all.len())?.to_i64()
    }

    /// Which of `guards`, no two of which hold together, may hold with `when`. Only a guess.
    pub fn meeting(&self, when: Term, guards: &[Term]) -> SmallVec<[usize; 2]> {
        let terms = self.terms;
        if let Some(same) = guards.iter().position(|&it| it == when) {
            return SmallVec::from_slice(&[same]);
        }
        let mut open = SmallVec::from_iter(
            (0..guards.len()).filter(|&it| terms.and(when, guards[it]) != Term::FALSE),
        );
        if open.len() > 1 {
            open.retain(|&mut it| {
                let holds = terms.not(terms.and(when, guards[it]));
                let claim = Claim { holds, old: vec![guards[it]], new: vec![when] };
                !self.proves_quickly(Premise::default(), &claim)
            });
        }
        open
    }

    /// With little effort, for a guess that the proof can do without.
    pub fn proves_quickly(&self, premise: Premise, claim: &Claim) -> bool {
        self.prove_with(false, premise, claim, &ASSUMPTIONS[..3]) == Finding::Holds
    }

    /// For a part of a proof that the whole may need. Only a likely one gets all the effort.
    pub fn prove_step(&self, premise: Premise, claim: &Claim, is_likely: bool) -> Finding {
        self.prove_with(is_likely, premise, claim, &ASSUMPTIONS[..3])
    }

    pub fn prove(&self, premise: Premise, claim: &Claim) -> Finding {
        self.prove_with(true, premise, claim, &ASSUMPTIONS)
    }

    fn prove_with(
        &self,
        is_thorough: bool,
        premise: Premise,
        claim: &Claim,
        counts: &[usize],
    ) -> Finding {
        if claim.holds == Term::TRUE {
            return Finding::Holds;
        } else if self.solver.is_spent() && !is_thorough {
            return Finding::NotShown;
        }
        let (terms, support) = (self.terms, self.sampled(claim.holds).support);
        let bears = |&it: &Term| {
            support == 0 || it == Term::FALSE || self.sampled(it).support & support != 0
        };
        let most = counts[counts.len() - 1];
        let factors = |it| terms.factors(it).into_iter().rev();
        let direct = || self.assumptions(premise).flat_map(factors).filter(bears);
        // The nearest assumption is the path's condition, and what is ruled out on a path needs that.
        let path = self.assumptions(premise).take(1).flat_map(factors).filter(|it| {
            let shares = |other| self.sampled(other).support & self.sampled(*it).support != 0;
            !bears(it) && direct().take(ASSUMPTIONS[2]).any(shares)
        });
        // The rest of what is ruled out together with those, such as other causes of the same poison.
        let related = self.assumptions(premise).filter(bears).flat_map(factors);
        // A promise about a value holds only if that is not poison, which is a fact about one variable.
        let nearby = LazyCell::new(|| {
            direct().take(ASSUMPTIONS[2]).fold(0, |all, it| all | self.sampled(it).support)
        });
        let all = self.assumptions(premise).take(if is_thorough { most } else { 0 });
        let flags = all.flat_map(factors).filter(|&it| {
            let support = self.sampled(it).support;
            support.is_power_of_two() && support & *nearby != 0
        });
        // Each access through one pointer says again that it is not poison.
        let mut seen = FxHashSet::default();
        let mut assumptions = path
            .chain(direct())
            .chain(related)
            .chain(flags)
            .filter(|&it| seen.insert(it))
            .take(most);
        let (mut assumed, mut finding, mut before) = (Vec::new(), Finding::NotShown, 0);
        let under = |all: &[Term]| terms.implies(terms.all(all.iter().copied()), claim.holds);
        for &count in counts {
            // Most guesses are wrong, and the weakest form of the claim shows that in one query.
            if !is_thorough && count == counts[1] {
                assumed.extend(assumptions.by_ref());
                if let Some(found) = self.settle(under(&assumed)) {
                    return found;
                }
            }
            assumed.extend(assumptions.by_ref().take(count.saturating_sub(assumed.len())));
            let taken = count.min(assumed.len());
            if count > 0 && std::mem::replace(&mut before, taken) == taken {
                break;
            }
            let holds = under(&assumed[..taken]);
            let is_thorough = is_thorough && self.limit.get().is_none();
            let solver = if is_thorough { self.solver } else { self.solver.quick() };
            let found = self.prove_alone(solver, holds, claim);
            if let (true, Finding::TooHard(reason)) = (is_thorough, &found) {
                self.limit.get_or_init(|| reason.clone());
            }
            match found {
                Finding::Holds => return Finding::Holds,
                Finding::NotShown => {}
                // A quick attempt is given up, since more assumptions seldom make it easier.
                too_hard if counts.len() < ASSUMPTIONS.len() => return too_hard,
                too_hard => finding = too_hard,
            }
        }
        finding
    }

    fn has_witness_against(&self, holds: Term) -> bool {
        let witnesses = self.witnesses.borrow();
        let is_refuted = || {
            let (formula, variables) = self.terms.formula(holds);
            witnesses.iter().any(|model| {
                let zero = |it: &Term| Bits::zero(self.terms.width(*it));
                let values =
                    variables.iter().map(|it| model.get(it).cloned().unwrap_or_else(|| zero(it)));
                formula.evaluate(&Vec::from_iter(values)).is_zero()
            })
        };
        self.sampled(holds).values.iter().any(Bits::is_zero)
            || !witnesses.is_empty() && is_refuted()
    }

    fn remember(&self, model: Model) {
        let mut witnesses = self.witnesses.borrow_mut();
        witnesses.truncate(WITNESSES - 1);
        witnesses.push_front(model);
    }

    /// One quick query, if `holds` is small enough to be asked as it is.
    fn settle(&self, holds: Term) -> Option<Finding> {
        if self.has_witness_against(holds) {
            return Some(Finding::NotShown);
        }
        let nodes = self.terms.walk(&[holds]);
        let is_hard = |&it: &Term| {
            matches!(self.terms.node(it).kind, Kind::Mul | Kind::UDiv | Kind::URem | Kind::Float(_))
        };
        (nodes.len() <= SMALL && !nodes.iter().any(is_hard)).then_some(())?;
        self.work.set(self.work.get() + nodes.len() + QUERY);
        match self.solver.quick().satisfy(self.terms, self.terms.not(holds)) {
            Answer::Unsatisfiable => Some(Finding::Holds),
            Answer::Satisfiable(model) => {
                self.remember(model);
                Some(Finding::NotShown)
            }
            Answer::Unknown(_) => None,
        }
    }

    fn prove_alone(&self, solver: Solver<'_>, holds: Term, claim: &Claim) -> Finding {
        let terms = self.terms;
        if holds == Term::TRUE {
            return Finding::Holds;
        } else if self.has_witness_against(holds) {
            return Finding::NotShown;
        }
        let old: FxHashSet<Term> = terms.walk(&claim.old).into_iter().collect();
        let common = terms.walk(&claim.new).into_iter().filter(|it| old.contains(it)).collect();
        self.work.set(self.work.get() + old.len() + QUERY);
        let mut cuts = DEPTHS.map(|depth| self.frontier(holds, &common, depth)).to_vec();
        cuts.push(Vec::new());
        cuts.dedup();
        for cut in cuts {
            let variable = |&term: &Term| (term, terms.variable(terms.width(term)));
            let general = terms.substitute(&[holds], &Vec::from_iter(cut.iter().map(variable)))[0];
            match solver.satisfy(terms, terms.not(general)) {
                Answer::Unsatisfiable => return Finding::Holds,
                Answer::Satisfiable(model) if cut.is_empty() => self.remember(model),
                Answer::Satisfiable(_) => {}
                Answer::Unknown(reason) => {
                    self.work.set(self.work.get() + FRUITLESS_QUERY);
                    return Finding::TooHard(reason);
                }
            }
        }
        Finding::NotShown
    }

    /// The common nodes that lie `depth` levels below the topmost. Nodes that only move bits count
    /// for no level, and a product or quotient is never looked into.
    fn frontier(&self, root: Term, common: &FxHashSet<Term>, depth: usize) -> Vec<Term> {
        let (mut seen, mut level, mut cut) = (FxHashSet::default(), vec![root], Vec::new());
        for remaining in (0..=depth).rev() {
            let mut below = Vec::new();
            while let Some(term) = level.pop() {
                let node = self.terms.node(term);
                match node.kind {
                    _ if node.operands.is_empty() || !seen.insert(term) => {}
                    Kind::Extract(_) | Kind::Repeat | Kind::Not | Kind::Concat => {
                        level.extend(node.operands)
                    }
                    _ if !common.contains(&term) => level.extend(node.operands),
                    Kind::Mul | Kind::UDiv | Kind::URem => cut.push(term),
                    _ if remaining == 0 => cut.push(term),
                    _ => below.extend(node.operands),
                }
            }
            level = below;
        }
        cut
    }
}
